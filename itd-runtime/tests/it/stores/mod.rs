//! One suite for every store, and what is particular to each.

mod cases;
mod format;
#[cfg(feature = "local")]
mod local;
mod outage;
#[cfg(feature = "redis")]
mod redis;

/// Defines the suite's tests. `$setup` gives a function that opens the same store again.
macro_rules! suite {
    ($(#[$attribute:meta])* $setup:block) => {
        crate::stores::suite!(@each [$(#[$attribute])*] $setup;
            a_swap_is_all_or_nothing
            values_expire
            no_update_is_lost_among_many_writers
            clients_share_one_quota
            a_new_client_knows_what_was_spent_paused_and_learned
            each_session_has_its_own_quota_and_no_secret_is_stored
            addresses_share_only_their_accounts_ceilings
            an_unreadable_record_is_replaced
        );
    };
    (@each $attributes:tt $setup:block; $($test:ident)*) => {
        $(crate::stores::suite!(@one $attributes $setup; $test);)*
    };
    (@one [$($attributes:tt)*] $setup:block; $test:ident) => {
        #[tokio::test]
        $($attributes)*
        async fn $test() {
            crate::stores::cases::$test($setup).await;
        }
    };
}
use suite;

mod memory {
    super::suite!({
        let store = itd_runtime::MemoryStore::new();
        move || store.clone()
    });
}
