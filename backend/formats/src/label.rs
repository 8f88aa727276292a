//! The structure inside heap band labels.

/// A `-hc` label, `(276)inner/outer`, or a `-hr` label, `(7)a,b`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NumberedLabel<'a> {
    /// The stack's `no.`, or the retainer set's number, in the `.prof` of the same execution.
    pub number: u32,
    /// Without the ellipsis and any character that the cut split.
    pub text: &'a str,
    /// Whether `-L` visibly shortened the text. Retainer labels are cut without a sign.
    pub cut: bool,
}

impl<'a> NumberedLabel<'a> {
    pub fn parse(label: &'a str) -> Option<Self> {
        let (number, whole) = label.strip_prefix('(')?.split_once(')')?;
        let shortened = whole.strip_suffix("...");
        let text = shortened.unwrap_or(whole).trim_end_matches(char::REPLACEMENT_CHARACTER);
        Some(Self {
            number: number.parse().ok()?,
            text,
            cut: shortened.is_some(),
        })
    }

    /// The names of a `-hc` label, innermost first. After a cut, the last is `…`.
    pub fn names(&self) -> Vec<&'a str> {
        let (mut names, mut start) = (Vec::new(), 0);
        for (at, _) in self.text.match_indices('/') {
            // A slash belongs to the name where an operator can stand: `/=`, `main.</>`.
            let local = self.text[start..at].rsplit('.').next().unwrap_or_default();
            let symbolic = |c: char| "!#$%&*+/<=>?@^|-~:".contains(c);
            if !(local.chars().all(symbolic) && (local.is_empty() || self.text[at + 1..].starts_with(symbolic))) {
                names.push(&self.text[std::mem::replace(&mut start, at + 1)..at]);
            }
        }
        names.push(if self.cut { "…" } else { &self.text[start..] });
        names
    }

    /// The first name of a `-hc` label, unless the cut fell inside it.
    pub fn innermost(&self) -> Option<&'a str> {
        self.names().first().copied().filter(|&name| name != "…")
    }
}

/// A constructor in a `-hT` profile: `ghc-prim:GHC.Types.:`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConstructorLabel<'a> {
    pub module: &'a str,
    pub name: &'a str,
}

impl<'a> ConstructorLabel<'a> {
    pub fn parse(label: &'a str) -> Option<Self> {
        let (_unit, qualified) = label.split_once(':')?;
        let (module, name) = split_qualifier(qualified)?;
        Some(Self { module, name })
    }
}

/// A function or thunk in a `-hd` profile: `<main:Main.sat_s2Lh>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DescriptionLabel<'a> {
    pub module: &'a str,
    /// The closure's name in STG, with its unique up to GHC 9.10.
    pub name: &'a str,
}

impl<'a> DescriptionLabel<'a> {
    pub fn parse(label: &'a str) -> Option<Self> {
        let inner = label.strip_prefix('<')?.strip_suffix('>')?;
        let (module, name) = split_module(inner)?;
        Some(Self { module, name })
    }
}

/// Splits `Data.Map.Bin` or `GHC.Base..` after the module, if there is one. GHC puts the unit in
/// front of a module that is hidden or ambiguous (`text-2.1:Data.Text.Internal.Text`); that is dropped.
#[inline]
pub fn split_module(name: &str) -> Option<(&str, &str)> {
    let qualified = split_qualifier(name);
    // A unit may look like a module up to its colon.
    let is_unit_byte = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'+');
    let rest = qualified.map_or(name, |(_, bare)| bare).as_bytes();
    let colon = rest
        .iter()
        .position(|&byte| byte == b':')
        .map(|at| name.len() - rest.len() + at);
    let unit = colon.filter(|&length| length > 0 && name.as_bytes()[..length].iter().all(is_unit_byte));
    unit.and_then(|length| split_qualifier(&name[length + 1..]))
        .or(qualified)
}

#[inline]
fn split_qualifier(name: &str) -> Option<(&str, &str)> {
    // Every name of a dump comes through here, so ASCII goes by table.
    const IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'\'';
            byte += 1;
        }
        table
    };
    let mut rest = name;
    while rest.starts_with(char::is_uppercase) {
        let mut after_word = &rest[rest
            .bytes()
            .position(|byte| !IN_WORD[usize::from(byte)])
            .unwrap_or(rest.len())..];
        if after_word.bytes().next().is_some_and(|byte| !byte.is_ascii()) {
            after_word = after_word.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '\'');
        }
        match after_word.strip_prefix('.') {
            Some(after_dot) if !after_dot.is_empty() => rest = after_dot,
            _ => break,
        }
    }
    let module = name[..name.len() - rest.len()].strip_suffix('.')?;
    Some((module, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn innermost_name_of_a_stack() {
        for (label, innermost) in [
            ("(276)main.rows/main/Main.CAF", Some("main.rows")),
            ("(1)/=/go/main", Some("/=")),
            ("(1)main.</>/main", Some("main.</>")),
            ("(1)main.\\/main", Some("main.\\")),
            ("(1)>>=/main", Some(">>=")),
            ("(1)go/>>=/main", Some("go")),
            ("(1)aVeryLongNameThatWasC...", None),
        ] {
            assert_eq!(NumberedLabel::parse(label).unwrap().innermost(), innermost, "{label}");
        }
    }

    #[test]
    fn constructors_keep_their_colons_and_dots() {
        for (label, module, name) in [
            ("ghc-prim:GHC.Types.:", "GHC.Types", ":"),
            ("ghc-prim:GHC.Classes.C:Ord", "GHC.Classes", "C:Ord"),
            (
                "containers-0.7-inplace:Data.Map.Internal.Bin",
                "Data.Map.Internal",
                "Bin",
            ),
            ("repa-3:Data.Index.:.", "Data.Index", ":."),
        ] {
            assert_eq!(ConstructorLabel::parse(label), Some(ConstructorLabel { module, name }));
        }
        assert_eq!(ConstructorLabel::parse("THUNK_1_0"), None);
    }

    #[test]
    fn descriptions_with_and_without_a_unit() {
        for label in [
            "<Main.sat_s2Lh>",
            "<main:Main.sat_s2Lh>",
            "<my-lib-0.1-inplace:Main.sat_s2Lh>",
        ] {
            assert_eq!(
                DescriptionLabel::parse(label),
                Some(DescriptionLabel {
                    module: "Main",
                    name: "sat_s2Lh"
                })
            );
        }
    }
}
