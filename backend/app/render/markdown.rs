//! Writes a document as Markdown that GitHub and GitLab show as it was meant.

use std::io::{self, Write};

use itertools::Itertools;

use super::document::Block;
use super::terminal::printable;

/// Punctuation that could start markup, a mention or a link.
fn escaped(text: &str) -> String {
    printable(text)
        .chars()
        .flat_map(|c| ["\\`*_[]<>|#&~@$!".contains(c).then_some('\\'), Some(c)])
        .flatten()
        .collect()
}

fn prose(text: &str) -> String {
    text.split('`')
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 1 && !part.trim().is_empty() {
                format!("`{}`", printable(part))
            } else {
                escaped(part)
            }
        })
        .collect()
}

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    for block in blocks {
        match block {
            Block::Heading(text) => writeln!(out, "### {}", prose(text))?,
            Block::Paragraph(text) => writeln!(out, "{}", prose(text))?,
            Block::Items(items) => {
                for item in items {
                    writeln!(
                        out,
                        "- {}",
                        [&item.text]
                            .into_iter()
                            .chain(&item.details)
                            .map(|line| prose(line))
                            .join("  \n  ")
                    )?;
                }
            }
            Block::Table(table) => {
                writeln!(out, "| {} |", table.headers.join(" | "))?;
                writeln!(
                    out,
                    "|{}",
                    (0..table.headers.len())
                        .map(|column| if column < table.figures { "--:|" } else { "---|" })
                        .join("")
                )?;
                table
                    .rows
                    .iter()
                    .try_for_each(|row| writeln!(out, "| {} |", row.iter().map(|cell| escaped(cell)).join(" | ")))?;
            }
            Block::Picture(_) => continue,
        }
        writeln!(out)?;
    }
    Ok(())
}
