//! Which of a handler's writes keep it from running again.

use crate::Operation;

/// Whether somebody would notice if a handler made this write a second time. A write that only sets
/// a state, or leaves an unused file, is not sent again blindly either, but does no harm in a new run.
pub fn shows_if_repeated(operation: &str) -> bool {
    use Operation::*;

    let is_harmless = |operation| {
        matches!(
            operation,
            PostsLike
                | PostsUnlike
                | PostsPin
                | PostsUnpin
                | CommentsLike
                | CommentsUnlike
                | UsersFollow
                | UsersUnfollow
                | UsersBlock
                | UsersUnblock
                | ChatsSetReactions
                | ChatsUploadInit
                | ChatsUploadFinalize
                | FilesUpload
                | FilesUploadBannerDrawing
                | TelemetryDwell
                | TelemetryInteraction
        )
    };
    !Operation::from_id(operation).is_some_and(is_harmless)
}
