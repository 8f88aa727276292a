//! Names code outside the executable by the shared library that it is in.

use std::fs;
use std::ops::Range;

use nix::unistd::Pid;

#[derive(Default)]
pub struct Libraries {
    /// Those that a sample fell in.
    mappings: Vec<(Range<u64>, String)>,
}

impl Libraries {
    pub fn find(&mut self, process: Pid, address: u64) -> Option<usize> {
        let known = self.mappings.iter().position(|(range, _)| range.contains(&address));
        if known.is_some() {
            return known;
        }
        let maps = fs::read(format!("/proc/{process}/maps")).ok()?;
        let maps = String::from_utf8_lossy(&maps);
        let mut mappings = maps.lines().filter_map(parse_mapping);
        self.mappings
            .push(mappings.find(|(range, _)| range.contains(&address))?);
        Some(self.mappings.len() - 1)
    }

    /// The file's name, without its folder: `libgmp.so.10`.
    pub fn name(&self, index: usize) -> &str {
        &self.mappings[index].1
    }
}

fn parse_mapping(line: &str) -> Option<(Range<u64>, String)> {
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let start = u64::from_str_radix(start, 16).ok()?;
    let end = u64::from_str_radix(end, 16).ok()?;
    let path = fields.nth(4).unwrap_or_default().trim();
    Some((start..end, path.rsplit('/').next()?.to_owned()))
}
