//! Text in columns.

use std::iter;

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};

use super::{printable, stdout};
use crate::failure::Failure;

/// The last column keeps this much on a narrow terminal.
const MIN_LAST_COLUMN: usize = 24;

/// On a terminal its last column is cut to fit. Columns of whole numbers are set to the right.
pub(crate) struct Table<const N: usize> {
    head: [String; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        let clean = |row: [String; N]| row.map(|cell| printable(&cell).into_owned());
        Self { head: head.map(str::to_owned), rows: rows.into_iter().map(clean).collect() }
    }

    pub(crate) async fn print(&self) -> Result<(), Failure> {
        let screen = Term::stdout().size_checked().map(|(_, columns)| columns.into());
        stdout::line(self.render(screen)).await
    }

    /// The lines, cut to a `screen` of so many columns.
    pub(crate) fn render(&self, screen: Option<usize>) -> String {
        let all = || iter::once(&self.head).chain(&self.rows);
        let columns: [_; N] = std::array::from_fn(|column| {
            let width = all().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
            let numeric = self.rows.iter().all(|row| row[column].chars().all(char::is_numeric));
            (width, if numeric { Alignment::Right } else { Alignment::Left })
        });
        let before_last: usize = columns[..N - 1].iter().map(|(width, _)| width + 2).sum();
        let room = screen.map(|screen| screen.max(before_last + MIN_LAST_COLUMN));

        let line = |row: &[String; N]| {
            let cells = iter::zip(row, columns);
            let cells = cells.map(|(cell, (width, side))| pad_str(cell, width, side, None));
            let line = cells.collect::<Vec<_>>().join("  ");
            let line = line.trim_end();
            room.map_or(line.into(), |room| truncate_str(line, room, "…")).into_owned()
        };
        let head = style(line(&self.head)).bold().to_string();
        iter::once(head).chain(self.rows.iter().map(line)).collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_their_width_on_screen_and_the_last_is_cut() {
        let rows = [["🦀", "5", "short"], ["имя", "120", &"long ".repeat(20)]];
        let table = Table::new(["WHO", "N", "TEXT"], rows.map(|row| row.map(str::to_owned)));
        assert_eq!(
            console::strip_ansi_codes(&table.render(Some(36))),
            "WHO    N  TEXT\n🦀     5  short\nимя  120  long long long long long …"
        );
    }
}
