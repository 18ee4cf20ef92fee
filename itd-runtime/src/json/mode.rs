//! How exactly JSON must fit a model.
//!
//! serde gives a `Deserialize` no context, so the mode is kept by the thread. Parsing never awaits.

use std::cell::Cell;

/// What a model does with a detail that does not fit it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// It fails. This is for arguments, and for any parser but ours.
    Strict,
    /// It fails, and the caller then tries `Tolerant`. Nearly all replies need no more than this.
    Quick,
    /// It leaves the detail out. This is slower, as each detail is cut out before it is parsed.
    Tolerant,
}

thread_local! {
    static CURRENT: Cell<Mode> = const { Cell::new(Mode::Strict) };
}

impl Mode {
    pub(crate) fn current() -> Self {
        CURRENT.get()
    }

    /// Runs `parse` in this mode.
    pub(crate) fn apply<T>(self, parse: impl FnOnce() -> T) -> T {
        let _restore = Restore(CURRENT.replace(self));
        parse()
    }
}

/// Puts a mode back when it is dropped, so also after a panic in a user's `Deserialize`.
struct Restore(Mode);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}
