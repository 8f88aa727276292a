//! The parts of a project that can be run, and which of them a target means.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Executable,
    Test,
    Benchmark,
}

impl Kind {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "exe" => Some(Self::Executable),
            "test" => Some(Self::Test),
            "bench" => Some(Self::Benchmark),
            _ => None,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Executable => "exe",
            Self::Test => "test",
            Self::Benchmark => "bench",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Component {
    pub package: String,
    pub kind: Kind,
    pub name: String,
}

impl Component {
    /// From a name such as `exe:server`. A library is none.
    pub fn parse(package: &str, qualified_name: &str) -> Option<Self> {
        let (kind, name) = qualified_name.split_once(':')?;
        Some(Self {
            package: package.to_owned(),
            kind: Kind::parse(kind)?,
            name: name.to_owned(),
        })
    }

    /// Where Cabal has GHC put its objects, under a package's `build` folder.
    pub fn objects_in(&self, build: &Path) -> PathBuf {
        build.join(&self.name).join(format!("{}-tmp", self.name))
    }

    /// Tests and benchmarks run in their package's folder, and an executable in the current one.
    pub fn working_folder(&self, package_root: &Path) -> Option<PathBuf> {
        match self.kind {
            Kind::Executable => None,
            Kind::Test | Kind::Benchmark => Some(package_root.to_owned()),
        }
    }

    fn is_named(&self, target: &str) -> bool {
        let kind = self.kind.word();
        let parts: Vec<&str> = target.split(':').collect();
        match parts[..] {
            [name] | ["", name] => name == self.name,
            [scope, name] => name == self.name && (scope == self.package || scope == kind),
            [package, own_kind, name] => name == self.name && package == self.package && own_kind == kind,
            _ => false,
        }
    }
}

/// As both cabal and stack take it.
impl fmt::Display for Component {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.package, self.kind.word(), self.name)
    }
}

/// The one that the target names, or else the one program of the package that it names.
/// An executable comes before a test or a benchmark.
pub fn select<'a>(components: &'a [Component], target: &str) -> Option<&'a Component> {
    let mut meant: Vec<&Component> = components
        .iter()
        .filter(|component| component.is_named(target))
        .collect();
    if meant.is_empty() {
        meant = components
            .iter()
            .filter(|component| component.package == target)
            .collect();
    }
    if meant.len() > 1 {
        meant.retain(|component| component.kind == Kind::Executable);
    }
    match meant[..] {
        [only] => Some(only),
        _ => None,
    }
}

pub fn not_one_program(components: &[Component], target: &str) -> Error {
    Error::NotOneProgram {
        target: target.to_owned(),
        choices: components.iter().map(Component::to_string).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_means_one_component_or_none() {
        let names = [
            ("svc", "exe:svc"),
            ("svc", "test:spec"),
            ("kit", "exe:tool"),
            ("kit", "test:spec"),
        ];
        let components = names.map(|(package, name)| Component::parse(package, name).unwrap());
        let cases = [
            ("svc", Some("svc:exe:svc")),
            ("exe:svc", Some("svc:exe:svc")),
            ("kit", Some("kit:exe:tool")),
            ("kit:spec", Some("kit:test:spec")),
            ("svc:test:spec", Some("svc:test:spec")),
            ("spec", None),
            ("lib:svc", None),
        ];
        for (target, expected) in cases {
            assert_eq!(
                select(&components, target).map(Component::to_string).as_deref(),
                expected,
                "{target}"
            );
        }
    }
}
