//! Demand signatures, in the three notations that GHC has used.
//!
//! | GHC | A function strict in the first of two arguments |
//! |---|---|
//! | to 7.6 | `DmdType SL` |
//! | 7.8 to 9.0 | `<S,1*U><L,U>`: strictness, then usage |
//! | from 9.2 | `<1L><L>`: how often it is evaluated, then how deeply |

use crate::syntax::lexer::Lexer;
use crate::types::{atoms, tuple_items};

/// What a function does with one argument, or a body with one variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Demand<'a> {
    pub text: &'a str,
    pub strict: bool,
    pub absent: bool,
    pub at_most_once: bool,
    pub depth: Depth,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Value,
    /// It is called with this many arguments.
    Called(usize),
    /// It is taken apart; of so many fields, so many are used.
    Fields {
        used: usize,
        of: usize,
    },
}

impl<'a> Demand<'a> {
    /// With or without its angle brackets.
    pub fn parse(text: &'a str) -> Self {
        let inner = text
            .strip_prefix('<')
            .and_then(|rest| rest.strip_suffix('>'))
            .unwrap_or(text);
        let comma = atoms(inner).find(|&(_, atom)| atom == ",").map(|(at, _)| at);
        let (strict, absent, at_most_once, usage) = match comma {
            Some(comma) => {
                let usage = inner[comma + 1..].trim();
                (
                    !inner.starts_with('L'),
                    usage == "A",
                    usage.starts_with("1*"),
                    usage.trim_start_matches("1*"),
                )
            }
            // Before 7.8, `U(…)`, `D(…)` and `C(…)` are strict without saying so.
            None if inner.starts_with(['U', 'D', 'C']) => (!inner.starts_with('D'), false, false, inner),
            None => {
                let usage = inner.get(1..).unwrap_or_default().trim_start_matches('!');
                (
                    inner.starts_with(['S', '1']),
                    inner.starts_with(['A', 'B']),
                    inner.starts_with(['1', 'M']),
                    usage,
                )
            }
        };
        let fields = || tuple_items(usage.get(1..)?, "(", ")");
        let depth = match fields() {
            _ if usage.starts_with('C') => Depth::Called(calls(usage)),
            Some(fields) => Depth::Fields {
                used: fields.iter().filter(|&&field| field != "A").count(),
                of: fields.len(),
            },
            None => Depth::Value,
        };
        Self {
            text,
            strict: strict && !absent,
            absent,
            at_most_once,
            depth,
        }
    }
}

/// How many `C`s nest at the start of `C(S,C(1,L))` or `C(C1(U))`.
fn calls(usage: &str) -> usize {
    usage.split(['P', 'U']).next().unwrap_or_default().matches('C').count()
}

/// A function's demand on each of its arguments.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signature<'a> {
    pub arguments: Vec<Demand<'a>>,
    /// Whether a call with all its arguments never returns.
    pub diverges: bool,
}

impl<'a> Signature<'a> {
    /// `text` starts after `Str=` and may run on into the rest of the IdInfo.
    pub fn parse(text: &'a str) -> Self {
        let mut rest = text.strip_prefix("DmdType").unwrap_or(text).trim_start();
        let mut arguments = Vec::new();
        loop {
            let length = match rest.as_bytes() {
                [b'<', ..] => rest.find('>').map(|close| close + 1),
                [b'A'..=b'Z', b'(', ..] => Lexer::new(rest).group_end(1),
                [b'A'..=b'Z', ..] => Some(1),
                _ => None,
            };
            let Some(length) = length else {
                return Self {
                    arguments,
                    diverges: rest.starts_with(['b', 'x']),
                };
            };
            arguments.push(Demand::parse(&rest[..length]));
            rest = &rest[length..];
            if rest.trim_start().starts_with('<') {
                rest = rest.trim_start();
            }
        }
    }
}

/// The part of a [`Signature`] that decides allocation, small enough to copy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Strictness {
    /// One bit for each argument. Those past the 64th count as lazy.
    strict: u64,
    /// With fewer arguments than this, a call promises nothing.
    pub arguments: usize,
    pub diverges: bool,
}

impl Strictness {
    pub fn new(arguments: impl IntoIterator<Item = bool>, diverges: bool) -> Self {
        let mut strictness = Self {
            diverges,
            ..Self::default()
        };
        for strict in arguments {
            strictness.strict |= u64::from(strict).checked_shl(strictness.arguments as u32).unwrap_or(0);
            strictness.arguments += 1;
        }
        strictness
    }

    pub fn parse(text: &str) -> Self {
        let signature = Signature::parse(text);
        Self::new(
            signature.arguments.iter().map(|demand| demand.strict),
            signature.diverges,
        )
    }

    /// Whether a call with `given` arguments is sure to evaluate the one at `index`.
    pub fn forces(self, index: usize, given: usize) -> bool {
        given >= self.arguments && index < 64 && self.strict >> index & 1 == 1
    }
}

/// What follows `key`, such as `Str=`, in a bracketed block of IdInfo. An unfolding's Core has
/// binders with keys of their own, so the search stops there.
pub fn info_field<'a>(info: &'a str, key: &str) -> Option<&'a str> {
    let mut keys = memchr::memchr_iter(b'=', info.as_bytes()).map(|at| info.split_at(at + 1));
    let (before, value) = keys.find(|(before, _)| before.ends_with(key) || before.ends_with("Unf="))?;
    before.ends_with(key).then_some(value)
}

/// The demand in a binder's `[Dmd=…]`.
pub fn of_usage(usage: &str) -> Option<Demand<'_>> {
    let text = info_field(usage, "Dmd=")?.trim_start_matches("Just ");
    let length = if text.starts_with('<') {
        text.find('>')? + 1
    } else {
        Lexer::new(text).atom_end(0)?
    };
    Some(Demand::parse(&text[..length]))
}

/// The number at the start of `text`.
pub fn leading_number(text: &str) -> Option<usize> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())]
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_notations_say_the_same() {
        for text in [
            "DmdType SLA,",
            "DmdType <S,1*U><L,U><L,A>m,",
            "<S,1*U><L,U><L,A>, Unf=",
            "<1L><ML><A>, Cpr=1",
        ] {
            assert_eq!(
                Strictness::parse(text),
                Strictness::new([true, false, false], false),
                "{text}"
            );
        }
    }

    #[test]
    fn divergence() {
        assert!(Signature::parse("<B>b{sBo->S}").diverges);
        assert!(Signature::parse("x, Unf=").diverges);
    }

    #[test]
    fn depth_of_use() {
        assert_eq!(Demand::parse("<SC(S,C(1,L))>").depth, Depth::Called(2));
        assert_eq!(Demand::parse("<L,C(C1(U))>").depth, Depth::Called(2));
        assert_eq!(Demand::parse("<1!P(L,A,A)>").depth, Depth::Fields { used: 1, of: 3 });
        assert_eq!(
            Demand::parse("<S(SL),1*U(U,A)>").depth,
            Depth::Fields { used: 1, of: 2 }
        );
    }

    #[test]
    fn a_partial_call_forces_nothing() {
        let strictness = Strictness::parse("<1L><1L>");
        assert!(strictness.forces(0, 2));
        assert!(!strictness.forces(0, 1));
    }
}
