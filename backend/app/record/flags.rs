//! The compiler flags that each version of GHC needs.

use anyhow::ensure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// From `ghc --numeric-version`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().split('.').map(|part| part.parse().ok());
        Some(Self(
            parts.next()??,
            parts.next()??,
            parts.next().flatten().unwrap_or(0),
        ))
    }

    /// Without those for profiling, which cabal adds itself.
    pub fn flags(self, is_profiled: bool) -> anyhow::Result<Vec<&'static str>> {
        let Self(major, minor, _) = self;
        ensure!(
            self >= Self(8, 2, 0),
            "recording needs GHC 8.2 or later, and this is {major}.{minor}"
        );
        let stg = if self >= Self(8, 10, 0) {
            "-ddump-stg-final"
        } else {
            "-ddump-stg"
        };
        let mut flags = vec!["-rtsopts", "-ddump-simpl", stg, "-ddump-to-file"];
        if !is_profiled {
            ensure!(
                self >= Self(9, 2, 0),
                "`--no-profiling` needs the info tables of GHC 9.2 or later, and this is {major}.{minor}"
            );
            flags.extend(["-finfo-table-map", "-fdistinct-constructor-tables"]);
            flags.extend((self < Self(9, 4, 0)).then_some("-eventlog"));
        }
        Ok(flags)
    }

    /// Whether `+RTS -po` moves the `.hp` file, and not only the `.prof`.
    pub fn can_place_heap_profile(self) -> bool {
        self >= Self(9, 2, 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_follow_the_version() {
        let flags = |version, is_profiled| Version::parse(version).unwrap().flags(is_profiled);
        assert!(flags("8.8.4\n", true).unwrap().contains(&"-ddump-stg"));
        assert!(flags("8.10.7", true).unwrap().contains(&"-ddump-stg-final"));
        assert!(flags("9.0.2", false).unwrap_err().to_string().contains("9.2 or later"));
        assert!(flags("9.2.8", false).unwrap().contains(&"-eventlog"));
        assert!(!flags("9.13.20250101", false).unwrap().contains(&"-eventlog"));
    }
}
