//! The command line that a file says it came from, without what differs between two runs of the same work.

use std::fmt;

/// A part is `None` where the file does not tell.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Invocation {
    pub program: Option<String>,
    pub arguments: Option<Vec<String>>,
}

impl Invocation {
    /// Leaves out the runtime's flags, and the folders of paths, which CI makes anew for each job.
    pub fn parse(command: &str) -> Self {
        let mut words = command.split_whitespace().map(|word| word.trim_matches('\''));
        let Some(program) = words.next() else {
            return Self::default();
        };
        let mut arguments = Vec::new();
        let mut is_for_runtime = false;
        for word in words {
            match word {
                "+RTS" => is_for_runtime = true,
                "-RTS" | "--RTS" => is_for_runtime = false,
                _ if is_for_runtime => {}
                _ => arguments.push(without_folders(word)),
            }
        }
        Self {
            program: Some(without_folders(program)),
            arguments: Some(arguments),
        }
    }

    pub fn without_arguments(self) -> Self {
        Self {
            arguments: None,
            ..self
        }
    }

    pub fn may_have_same_arguments(&self, other: &Self) -> bool {
        may_be_equal(&self.arguments, &other.arguments)
    }

    /// Whether nothing that both tell differs.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        may_be_equal(&self.program, &other.program) && self.may_have_same_arguments(other)
    }

    /// Takes from `other` what only that tells.
    pub fn complete_from(&mut self, other: &Self) {
        if self.program.is_none() {
            self.program.clone_from(&other.program);
        }
        if self.arguments.is_none() {
            self.arguments.clone_from(&other.arguments);
        }
    }
}

fn may_be_equal<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_none() || other.is_none() || one == other
}

/// `--input=data.txt` for `--input=/tmp/job-7/data.txt`.
fn without_folders(word: &str) -> String {
    let value_start = word.find('=').map_or(0, |equals| equals + 1);
    let (option, value) = word.split_at(value_start);
    let name = value.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(value);
    format!("{option}{name}")
}

impl fmt::Display for Invocation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.program.as_deref().unwrap_or_default())?;
        self.arguments
            .iter()
            .flatten()
            .try_for_each(|argument| write!(out, " {argument}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_spells_one_command_in_its_own_way() {
        for command in [
            "prog +RTS -P -hc -RTS 100 --in=/tmp/a/x.txt",
            "prog 100 --in=b/x.txt +RTS -hT",
            "'./dist/prog' '100' '--in=x.txt' +RTS '-sstats.txt'",
        ] {
            assert_eq!(Invocation::parse(command).to_string(), "prog 100 --in=x.txt");
        }
    }
}
