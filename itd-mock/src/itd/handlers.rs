//! The operations that keep state. All others answer with their sample.

use super::wire::Answer;
use super::world::World;
use super::{comments, feeds, files, follows, notifications, phone, polls, posts, qr};
use super::{sessions, shop, sign_in, users};
use crate::call::Call;

type Handler = fn(&mut World, &Call) -> Answer;

pub(super) const HANDLERS: &[(&str, Handler)] = &[
    ("auth.check", users::check),
    ("auth.captchaProvider", sign_in::captcha_provider),
    ("auth.signUp", sign_in::sign_up),
    ("auth.signIn", sign_in::sign_in),
    ("auth.verifyOtp", sign_in::verify_otp),
    ("auth.resendOtp", sign_in::resend_otp),
    ("auth.forgotPassword", sign_in::forgot_password),
    ("auth.resetPassword", sign_in::reset_password),
    ("auth.changePassword", sign_in::change_password),
    ("auth.phone.consent", phone::consent),
    ("auth.phone.start", phone::start),
    ("auth.phone.resume", phone::resend),
    ("auth.phone.password", phone::password),
    ("auth.phone.resetPassword", phone::reset_password),
    ("auth.phone.reverseStart", phone::start_call),
    ("auth.phone.reverseStatus", phone::call_status),
    ("auth.phone.reverseComplete", phone::finish_call),
    ("auth.refresh", sessions::refresh),
    ("auth.logout", sessions::logout),
    ("auth.sessions", sessions::list),
    ("auth.revokeSession", sessions::revoke),
    ("auth.revokeOtherSessions", sessions::revoke_others),
    ("auth.qrStart", qr::start),
    ("auth.qrStream", qr::stream),
    ("auth.qrClaim", qr::claim),
    ("auth.qrScan", qr::scan),
    ("auth.qrApprove", qr::approve),
    ("auth.qrReject", qr::reject),
    ("users.me", users::me),
    ("users.get", users::get),
    ("users.createProfile", users::create_profile),
    ("users.updateMe", users::update_me),
    ("users.checkUsername", users::check_username),
    ("users.search", users::search),
    ("users.follow", follows::follow),
    ("users.unfollow", follows::unfollow),
    ("users.followers", follows::followers),
    ("users.following", follows::following),
    ("users.followStatus", follows::status),
    ("posts.get", feeds::get),
    ("posts.stats", feeds::stats),
    ("posts.list", feeds::list),
    ("posts.byUser", feeds::by_user),
    ("posts.likedByUser", feeds::liked_by_user),
    ("hashtags.posts", feeds::by_hashtag),
    ("posts.create", posts::create),
    ("posts.update", posts::update),
    ("posts.remove", posts::remove),
    ("posts.restore", posts::restore),
    ("posts.like", posts::like),
    ("posts.unlike", posts::unlike),
    ("posts.repost", posts::repost),
    ("posts.unrepost", posts::unrepost),
    ("posts.pin", posts::pin),
    ("posts.unpin", posts::unpin),
    ("posts.vote", polls::vote),
    ("posts.comments", comments::list),
    ("posts.comment", comments::create),
    ("comments.replies", comments::replies),
    ("comments.reply", comments::reply),
    ("comments.update", comments::update),
    ("comments.remove", comments::remove),
    ("comments.restore", comments::restore),
    ("comments.like", comments::like),
    ("comments.unlike", comments::unlike),
    ("files.upload", files::upload),
    ("files.get", files::get),
    ("files.remove", files::remove),
    ("notifications.list", notifications::list),
    ("notifications.count", notifications::count),
    ("notifications.markRead", notifications::mark_read),
    ("notifications.markReadBatch", notifications::mark_batch),
    ("notifications.markAllRead", notifications::mark_all),
    ("notifications.stream", notifications::stream),
    ("shop.orders.create", shop::create),
    ("shop.orders.list", shop::list),
    ("shop.orders.get", shop::get),
    ("shop.orders.pay", shop::pay),
    ("shop.orders.verifyAccessCode", shop::verify_access_code),
];

/// The operations with no state whose reply the real server wraps in `data`.
pub(super) const WRAPPED: &[&str] = &[
    "users.blocked",
    "users.pins",
    "hashtags.search",
    "hashtags.trending",
    "search.all",
    "reports.create",
    "subscription.methods",
    "platform.changelog",
    "files.uploadBannerDrawing",
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ItdMock;

    #[test]
    fn every_handler_names_an_operation_of_the_spec_that_is_no_alias() {
        let mock = ItdMock::new();
        for id in HANDLERS.iter().map(|(id, _)| id).chain(WRAPPED) {
            assert_eq!(mock.engine.routes.by_id(id).map(|route| &*route.id), Some(*id));
        }
    }
}
