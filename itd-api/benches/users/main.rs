//! What 100,000 users who come and go leave behind.

mod crowd;

use self::crowd::{Memory, Way, come_and_go};

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), itd_api::Error> {
    for way in [Way::WithAccessToken, Way::Accounts] {
        let Memory { peak, left } = come_and_go(100_000, way).await?;
        let (peak, left) = (peak / 1024, left.div_ceil(1024));
        println!("100,000 users, 100 a second, {way:?}: {peak} KiB at the peak, {left} KiB left");
    }
    Ok(())
}
