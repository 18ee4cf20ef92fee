//! What generated code is built from.
//!
//! A request is a plain value that implements [`Request`] or [`Subscribe`]. It names its endpoint,
//! writes its values into a [`Form`], and says where in a reply the answer is. Everything that
//! does not differ between operations is written here, once.

mod body;
mod decode;
mod events;
mod form;
mod macros;
mod paging;
mod replies;
mod request;
mod style;
mod value;

pub use self::body::{in_body, refuse_unreadable, skips_read_only, skips_unreadable};
pub use self::decode::{
    Assumptions, Collection, Model, Numbers, Object, PageLayout, Places, Union, Whole, or_default,
    or_true, read_model, tagged, tagged_exactly, yes,
};
pub use self::events::{EventStream, ServerEvent, Subscribe, subscribe};
pub use self::form::{Form, Param, Piece};
#[doc(hidden)]
pub use self::macros::same_text;
pub use self::paging::{Bookmark, Items, Page, Paged, Pages, Position, UnreadableItem, WithJson};
pub use self::replies::{ErrorModel, download_if_modified, if_modified, text};
pub use self::request::{Pending, Request, draft, send_for_reply};
pub use self::style::Style;
pub use self::value::{Cursor, Decimal, MaybeCursor, Patch, Timestamp};

/// What a generated crate re-exports, so that its users need not depend on this one.
pub mod exports {
    pub use http::StatusCode;
    pub use {jiff, serde_json};

    pub use super::{
        Cursor, Decimal, EventStream, Items, Page, Paged, Pages, Patch, Pending, Request,
        ServerEvent, Subscribe, Timestamp, UnreadableItem,
    };
    #[cfg(feature = "local")]
    pub use crate::LocalStore;
    #[cfg(feature = "redis")]
    pub use crate::RedisStore;
    pub use crate::{
        Bookmark, BucketContext, BucketOverride, BucketState, CacheOptions, CallOptions, Counting,
        DebouncedWriter, Download, DownloadRequest, Error, ErrorKind, FieldError, MemoryStore,
        Method, Pacing, Priority, Progress, Quota, Rate, RateLimitEvent, RateLimitOptions,
        RawRequest, Reply, RetryClass, RetryOptions, Scope, Secret, Transport, Upload, WaitReason,
        WithJson,
    };
}
