//! The line of progress at the foot of a terminal.

use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use console::{Term, truncate_str};

/// Columns left free for the `^C` that the terminal echoes. If that wrapped, the line above it
/// would stay on the screen.
const MARGIN: usize = 5;

static TERMINAL: LazyLock<Option<Term>> =
    LazyLock::new(|| Some(Term::stderr()).filter(|term| term.is_term() && !console::is_dumb()));
static SHOWN: Mutex<String> = Mutex::new(String::new());

/// Whether standard error is a terminal that can redraw a line.
pub(super) fn is_possible() -> bool {
    TERMINAL.is_some()
}

/// Replaces the line. An empty one takes it away.
pub(super) fn show(text: String) {
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if *shown != text {
        draw(&text);
        *shown = text;
    }
}

/// Takes the line off the screen while `write` runs.
pub(super) fn above<T>(write: impl FnOnce() -> T) -> T {
    let shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if shown.is_empty() {
        return write();
    }
    draw("");
    let written = write();
    draw(&shown);
    written
}

fn draw(text: &str) {
    if let Some(term) = &*TERMINAL {
        let line = fit(text, term.size().1.into());
        // There is nowhere to report that standard error is closed.
        let _ = term.clear_line().and_then(|()| io::stderr().write_all(line.as_bytes()));
    }
}

fn fit(text: &str, columns: usize) -> String {
    truncate_str(text, columns.saturating_sub(MARGIN), "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_interrupts_fit_after_the_line() {
        assert_eq!(fit("5 to go", 80), "5 to go");
        assert!(fit(&"x".repeat(200), 80).len() + "^C^C".len() < 80);
        assert_eq!(fit("5 to go", 0), "");
    }
}
