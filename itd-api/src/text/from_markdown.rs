//! The line structure of Markdown: fences and quotes. Posts have no headings, lists or paragraphs,
//! so every other line goes to the inline parser as it was typed.

use itd_runtime::bom;

use super::marks::Style;
use super::{Text, inline};

pub(super) fn parse(markdown: &str) -> Text {
    let source = bom::strip(markdown).replace("\r\n", "\n");
    let mut lines: Vec<&str> = source.split(['\n', '\r']).skip_while(|l| is_blank(l)).collect();
    lines.truncate(lines.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1));

    let mut text = Text::new();
    let mut fences = Fences::default();
    let mut rest = &lines[..];
    while let Some(first) = rest.first() {
        let start = text.units;
        let quoted: Vec<&str> = rest.iter().map_while(|line| unquote(line)).collect();
        let taken = if let Some(code) = fences.block(rest) {
            text = text.monospace(code.join("\n"));
            code.len() + 2
        } else if quoted.is_empty() {
            inline::parse(first, &mut text);
            1
        } else if quoted.iter().all(|line| is_blank(line)) {
            text.push_str(&rest[..quoted.len()].join("\n"));
            quoted.len()
        } else {
            for (index, line) in quoted.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { "\n" });
                inline::parse(line, &mut text);
            }
            text.mark(Style::Quote, start..text.units);
            quoted.len()
        };
        rest = &rest[taken..];
        text.push_str(if rest.is_empty() { "" } else { "\n" });
    }
    text.sorted()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn unquote(line: &str) -> Option<&str> {
    line.strip_prefix("> ").or_else(|| line.strip_prefix('>'))
}

/// Finds fenced code blocks.
#[derive(Default)]
struct Fences {
    /// The shortest fence that nothing closes, so that many of them do not each search the rest.
    unclosed: Option<usize>,
}

impl Fences {
    /// The lines inside the block that `lines` starts with.
    fn block<'a>(&mut self, lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
        let (first, rest) = lines.split_first()?;
        let (width, language) = split_fence(first);
        // More than a language's name after the fence is the writer's text, and must not vanish.
        let is_name = language.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c));
        if width < 3 || !is_name || self.unclosed.is_some_and(|unclosed| unclosed <= width) {
            return None;
        }
        let closes = |line: &&str| matches!(split_fence(line), (ticks, "") if ticks >= width);
        let Some(end) = rest.iter().position(closes) else {
            self.unclosed = Some(width);
            return None;
        };
        Some(&rest[..end]).filter(|code| !matches!(code, [] | [""]))
    }
}

/// The number of backticks that start `line`, and what follows them.
fn split_fence(line: &str) -> (usize, &str) {
    let line = line.trim();
    let after = line.trim_start_matches('`');
    (line.len() - after.len(), after.trim_start())
}
