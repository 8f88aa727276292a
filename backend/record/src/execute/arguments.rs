//! Tells a program's own arguments from its runtime's, as the runtime does.

use std::ffi::OsString;

#[derive(Debug, Default)]
pub struct Arguments {
    pub for_runtime: Vec<OsString>,
    /// It keeps a `--RTS`, so that the runtime passes over what follows once more.
    pub for_program: Vec<OsString>,
}

impl Arguments {
    pub fn split(given: &[OsString]) -> Self {
        let mut arguments = Self::default();
        let mut is_for_runtime = false;
        for (index, word) in given.iter().enumerate() {
            match word.to_str() {
                Some("--RTS" | "--") => {
                    arguments.for_program.extend_from_slice(&given[index..]);
                    break;
                }
                Some("+RTS") => is_for_runtime = true,
                Some("-RTS") => is_for_runtime = false,
                _ if is_for_runtime => arguments.for_runtime.push(word.clone()),
                _ => arguments.for_program.push(word.clone()),
            }
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(OsString::from).collect()
    }

    #[test]
    fn splits_as_the_runtime_does() {
        let cases = [
            ("a +RTS -N2 -RTS b +RTS -A8m", "-N2 -A8m", "a b"),
            ("+RTS -N2 --RTS +RTS -s", "-N2", "--RTS +RTS -s"),
            ("a -- +RTS -s", "", "a -- +RTS -s"),
        ];
        for (given, for_runtime, for_program) in cases {
            let arguments = Arguments::split(&words(given));
            assert_eq!(arguments.for_runtime, words(for_runtime));
            assert_eq!(arguments.for_program, words(for_program));
        }
    }
}
