//! Places in Haskell source, as GHC prints them.

/// `F.hs:3:1`, `F.hs:3:1-9` or `F.hs:(3,1)-(5,9)`. Lines and columns count from 1, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SourceSpan<'a> {
    pub path: &'a str,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

impl<'a> SourceSpan<'a> {
    /// `None` for `<built-in>`, `<no location info>` and their kin.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (before, last) = text.rsplit_once(':')?;
        if let Some((start, end)) = last
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')')?.split_once(")-("))
        {
            return Some(Self {
                path: before,
                start: pair(start)?,
                end: pair(end)?,
            });
        }
        let (path, line) = before.rsplit_once(':')?;
        let line = line.parse().ok()?;
        let (first, last) = last.split_once('-').unwrap_or((last, last));
        Some(Self {
            path,
            start: (line, first.parse().ok()?),
            end: (line, last.parse().ok()?),
        })
    }
}

fn pair(text: &str) -> Option<(u32, u32)> {
    let (line, column) = text.split_once(',')?;
    Some((line.parse().ok()?, column.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_printed_form() {
        let span = |path, start, end| Some(SourceSpan { path, start, end });
        assert_eq!(SourceSpan::parse("a b/F.hs:3:1-9"), span("a b/F.hs", (3, 1), (3, 9)));
        assert_eq!(SourceSpan::parse("F.hs:3:7"), span("F.hs", (3, 7), (3, 7)));
        assert_eq!(
            SourceSpan::parse("C:\\src\\F.hs:(3,1)-(5,9)"),
            span("C:\\src\\F.hs", (3, 1), (5, 9))
        );
        assert_eq!(SourceSpan::parse("<no location info>"), None);
    }
}
