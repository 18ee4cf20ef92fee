//! Values that JSON has no type for.

mod cursor;
mod patch;
mod timestamp;

pub use self::cursor::{Cursor, MaybeCursor};
pub use self::patch::Patch;
pub use self::timestamp::Timestamp;
