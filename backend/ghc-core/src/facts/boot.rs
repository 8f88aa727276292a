//! Facts about the libraries that ship with GHC, from `boot/facts.tsv`.
//!
//! The table is sorted by unqualified name and searched in place, so it costs nothing at start-up.
//! A row is a name, its module, one letter for each of [`VERSIONS`] in which the row holds, and the
//! [`Facts`]. The `boot_facts` example writes it.

use super::Facts;

static TABLE: &str = include_str!("../../boot/facts.tsv");

/// The compilers that the table describes, each with its letter.
pub const VERSIONS: [(u16, char); 4] = [(808, 'a'), (900, 'b'), (906, 'c'), (910, 'd')];

#[derive(Clone, Copy)]
pub struct Row {
    pub module: &'static str,
    versions: &'static str,
    facts: &'static str,
}

impl Row {
    /// How far `version` is from the nearest in which the row holds.
    pub fn distance(&self, version: u16) -> Option<u16> {
        VERSIONS
            .iter()
            .filter(|(_, letter)| self.versions.contains(*letter))
            .map(|(known, _)| known.abs_diff(version))
            .min()
    }

    pub fn facts(&self) -> Facts {
        Facts::parse(self.facts).unwrap_or_default()
    }
}

/// Every row for an unqualified name, the more basic libraries first.
pub fn rows(name: &str) -> impl Iterator<Item = Row> {
    let bytes = TABLE.as_bytes();
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let start = memchr::memrchr(b'\n', &bytes[..low.midpoint(high)]).map_or(0, |newline| newline + 1);
        let line = TABLE[start..].lines().next().unwrap_or_default();
        if line.split('\t').next() < Some(name) {
            low = start + line.len() + 1;
        } else {
            high = start;
        }
    }
    TABLE[low..].lines().map_while(move |line| {
        let (module, rest) = line.strip_prefix(name)?.strip_prefix('\t')?.split_once('\t')?;
        let (versions, facts) = rest.split_once('\t')?;
        Some(Row {
            module,
            versions,
            facts,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_and_reads_back() {
        for line in TABLE.lines() {
            let name = line.split('\t').next().unwrap();
            let row = rows(name).find(|row| line == format!("{name}\t{}\t{}\t{}", row.module, row.versions, row.facts));
            assert_eq!(
                row.map(|row| row.facts().to_string()).as_deref(),
                line.splitn(4, '\t').last(),
                "{line}"
            );
        }
    }
}
