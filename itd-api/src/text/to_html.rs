//! Text and spans to HTML.

use super::Text;
use super::marks::{Piece, Style, marks, nest};

pub(super) fn render(text: &Text) -> String {
    let mut html = String::new();
    for piece in nest(&text.content, &marks(text)) {
        match piece {
            Piece::Text(text) => escape(text, &mut html),
            Piece::Open(Style::Link(url)) => {
                html.push_str(r#"<a href=""#);
                escape(url, &mut html);
                html.push_str(r#"" rel="nofollow noopener noreferrer">"#);
            }
            Piece::Open(Style::Spoiler) => html.push_str(r#"<span data-spoiler="true">"#),
            Piece::Open(style) => html.extend(["<", element(style), ">"]),
            Piece::Close(style) => html.extend(["</", element(style), ">"]),
        }
    }
    html
}

fn element(style: Style<'_>) -> &'static str {
    match style {
        Style::Quote => "blockquote",
        Style::Link(_) => "a",
        Style::Spoiler => "span",
        Style::Underline => "u",
        Style::Strike => "s",
        Style::Bold => "b",
        Style::Italic => "i",
        Style::Monospace => "code",
    }
}

fn escape(text: &str, html: &mut String) {
    for c in text.chars() {
        match c {
            '&' => html.push_str("&amp;"),
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '"' => html.push_str("&quot;"),
            '\'' => html.push_str("&#39;"),
            '\n' => html.push_str("<br>"),
            _ => html.push(c),
        }
    }
}
