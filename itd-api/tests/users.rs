//! What many users cost. It counts the whole process's memory, and so is a program of its own.

#[path = "../benches/users/crowd.rs"]
mod crowd;

use self::crowd::{Way, come_and_go};

#[tokio::test(start_paused = true)]
async fn users_who_have_gone_leave_nothing_behind() -> Result<(), itd_api::Error> {
    const USERS: u32 = 2000;
    for way in [Way::WithAccessToken, Way::Accounts] {
        let memory = come_and_go(USERS, way).await?;
        // Their ceilings took room, and less than an allocation for each is left.
        let (each_at_peak, each_left) =
            (memory.peak / USERS as usize, memory.left / USERS as usize);
        assert!(each_at_peak > 100 && each_left < 8, "{way:?}: {memory:?}");
    }
    Ok(())
}
