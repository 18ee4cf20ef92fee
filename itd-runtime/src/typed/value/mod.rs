//! Values that JSON has no type for.

mod cursor;
mod decimal;
mod patch;
mod timestamp;

pub use self::cursor::{Cursor, MaybeCursor};
pub use self::decimal::Decimal;
pub use self::patch::Patch;
pub use self::timestamp::Timestamp;
