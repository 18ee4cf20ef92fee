//! A vendor's description as one short line of plain text.

const MAX_CHARS: usize = 200;
/// Markup can be far longer than the text that it shows.
const MAX_READ: usize = 2000;
/// Any other `<word>` is more likely a placeholder.
const HTML_TAGS: &str = "a b br code div em i li ol p pre span strong ul";

/// The first paragraph of `text` that is no heading, cut at a sentence if it is long.
pub(super) fn brief(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    let lines = text[..text.floor_char_boundary(MAX_READ)].lines().map(str::trim);
    let is_break =
        |line: &&str| line.is_empty() || line.starts_with('#') || line.starts_with("```");
    let paragraph: Vec<_> = lines.skip_while(is_break).take_while(|line| !is_break(line)).collect();
    let plain = without_links(&without_tags(&paragraph.join(" "))).replace("**", "");
    let words = plain.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");

    if let Some((limit, _)) = line.char_indices().nth(MAX_CHARS) {
        line = match line[..limit].rfind(". ") {
            Some(end) => line[..=end].to_owned(),
            None => format!("{}…", &line[..line[..limit].rfind(' ').unwrap_or(limit)]),
        };
    }
    // Brackets that stay open add up over a file, and a spec may have only so many.
    if line.matches(['[', '{']).count() != line.matches([']', '}']).count() {
        line = line.replace(['[', '{'], "(").replace([']', '}'], ")");
    }
    line
}

fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches('/').split([' ', '>', '/']).next().unwrap_or_default();
        match piece.split_once('>').filter(|_| HTML_TAGS.split(' ').any(|tag| tag == name)) {
            Some((_, rest)) if name == "code" => plain.extend(["`", rest]),
            Some((_, rest)) if matches!(name, "br" | "p" | "li") => plain.extend([" ", rest]),
            Some((_, rest)) => plain.push_str(rest),
            None => plain.extend(["<", piece]),
        }
    }
    plain
}

/// `[words](url)` as its words.
fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once("](")
        && let Some((lead, words)) = before.rsplit_once('[')
        && let Some((_, rest)) = after.split_once(')')
    {
        plain.extend([lead, words]);
        text = rest;
    }
    plain + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_becomes_one_short_plain_line() {
        let long = format!("Short. {}", "word ".repeat(60));
        for (text, line) in [
            ("# Title\r\n\r\nOne\r\ntwo.\r\n\r\nThree.", "One two."),
            ("<p>Takes <code>id</code> or <name>.</p>", "Takes `id` or <name>."),
            ("See [the **guide**](https://example.com/a).", "See the guide."),
            ("In [0, 1)\u{1b}", "In (0, 1)"),
            ("Like so:\n```\npanic!()\n```", "Like so:"),
            (&long, "Short."),
        ] {
            assert_eq!(brief(Some(text)), line);
        }
    }
}
