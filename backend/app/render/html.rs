//! Writes a document as one HTML file that needs nothing else, and runs no script.

use std::fmt::{self, Display};
use std::io::{self, Write};

use askama::Template;
use askama::filters::{Html, HtmlSafe, escape};

use super::document::Block;
use super::terminal::printable;

/// Plain text in which backquotes mark code.
#[derive(Clone)]
pub struct Prose(pub String);

impl Prose {
    fn of(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl HtmlSafe for Prose {}

impl Display for Prose {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, part) in self.0.split('`').enumerate() {
            let Ok(text) = escape(part, Html);
            if index % 2 == 0 {
                write!(out, "{text}")
            } else {
                write!(out, "<code>{text}</code>")
            }?;
        }
        Ok(())
    }
}

#[derive(Template)]
#[template(path = "report.html")]
struct Standalone<'a> {
    title: &'a str,
    blocks: &'a [Block],
}

pub fn write(title: &str, blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    let page = Standalone { title, blocks }.render().map_err(io::Error::other)?;
    page.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
}
