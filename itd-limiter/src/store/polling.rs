//! When a held call asks the store again, as other processes send no word.

use std::time::Duration;

use crate::WaitReason;
use crate::admission::{Decision, Hold, Verdict};

/// A refund or a flush of the store can end any wait early, and is noticed within this time. Only a
/// process that is far back on a waitlist asks less often.
const LONGEST_POLL: Duration = Duration::from_secs(10);

/// Sets that time for each held call of a decision on records that were asked for `age` ago.
pub(super) fn set_rechecks(decision: &mut Decision, round_trip: Duration, age: Duration) {
    // The waits began when the store was read. Asking too early would cost a round trip.
    let passed = age.mul_f64(0.9);
    for verdict in &mut decision.verdicts {
        if let Verdict::Held(hold) = verdict {
            hold.recheck = time_to_recheck(hold, round_trip).saturating_sub(passed);
        }
    }
}

fn time_to_recheck(hold: &Hold, round_trip: Duration) -> Duration {
    if let Some(behind) = hold.behind_others {
        // They may have gone. It looks ever less often, or a long list would keep the store busy.
        return behind.delay.min(LONGEST_POLL.max(behind.waited.saturating_mul(3)));
    }
    let poll = match hold.wait.reason {
        // Another process's reply may free it at any moment.
        _ if hold.tentative => Duration::from_millis(40).max(5 * round_trip),
        // Another process may find that quota is back.
        WaitReason::Quota | WaitReason::Bucket(_) => Duration::from_secs(1).max(100 * round_trip),
        _ => LONGEST_POLL,
    };
    hold.recheck.min(poll).min(LONGEST_POLL)
}
