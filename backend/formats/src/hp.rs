//! Reads `.hp` files:
//!
//! ```text
//! JOB "prog +RTS -hc"
//! DATE "Sat Jan  2 06:43 2027"
//! SAMPLE_UNIT "seconds"
//! VALUE_UNIT "bytes"
//! BEGIN_SAMPLE 0.009297
//! (276)main.rows/main/Main.CAF⇥72
//! END_SAMPLE 0.009297
//! ```

use std::io::Read;

use crate::heap::HeapBuilder;
use crate::problem::excerpt;
use crate::text::{Line, Lines, decimal, integer, lossy, pop_word};
use crate::{Breakdown, Heap, NumberedLabel, Problem, Problems, ReadError};

pub fn read_hp(reader: impl Read) -> Result<(Heap, Vec<Problem>), ReadError> {
    let mut lines = Lines::new(reader);
    let mut hp = HpReader::default();
    while let Some(line) = lines.next()? {
        if line.text.starts_with(b"JOB \"") && hp.command.is_some() {
            hp.problems
                .at_line(line.number, "a second profile starts here and is left out");
            break;
        }
        hp.read_line(&line);
    }
    if let Some(open) = hp.open {
        let cause = "the file stops inside this sample, which is left out; the program was killed or is still running";
        hp.problems.cut_at_line(open.line, cause);
        hp.last_line = open.line;
    }
    let command = hp.command.unwrap_or_default();
    let labels: Vec<String> = hp.heap.raw_labels().map(lossy).collect();
    let breakdown = breakdown_in_command(&command).unwrap_or_else(|| breakdown_of_labels(&labels));
    // Only a profiled program records its runtime flags.
    let is_profiled = command.contains("+RTS") || !matches!(breakdown, Breakdown::ClosureType | Breakdown::InfoTable);
    let mut heap = hp.heap.finish(command, labels, breakdown, is_profiled);
    heap.lines = (hp.last_line < lines.number()).then_some(1..=hp.last_line);
    Ok((heap, hp.problems.finish()))
}

#[derive(Default)]
struct HpReader {
    heap: HeapBuilder,
    problems: Problems,
    command: Option<String>,
    open: Option<OpenSample>,
    in_junk: bool,
    /// The end of the last whole sample.
    last_line: u64,
}

#[derive(Clone, Copy)]
struct OpenSample {
    line: u64,
    seconds: f64,
}

impl HpReader {
    #[inline]
    fn read_line(&mut self, line: &Line) {
        let mut label = line.text;
        let value = pop_word(&mut label);
        // A constructor may be called `MARK`, but only a band has a tab before its value.
        let tabbed = line.text[..line.text.len() - value.len()].ends_with(b"\t");
        if (tabbed || !self.read_keyword(line)) && !self.read_band(label, value) {
            self.reject(line);
        }
    }

    #[inline]
    fn read_band(&mut self, label: &[u8], value: &[u8]) -> bool {
        let (Some(_), Some(bytes)) = (self.open, integer(value)) else {
            return false;
        };
        let band = self.heap.band(label);
        self.heap.add(band, bytes);
        true
    }

    fn read_keyword(&mut self, line: &Line) -> bool {
        let space = memchr::memchr(b' ', line.text).unwrap_or(line.text.len());
        let (keyword, rest) = line.text.split_at(space);
        let rest = rest.trim_ascii_start();
        match (keyword, self.open) {
            (b"BEGIN_SAMPLE", open) => {
                if let Some(open) = open {
                    self.problems
                        .at_line(open.line, "this sample has no END_SAMPLE and is left out");
                    self.heap.discard_sample();
                }
                self.open = decimal(rest).map(|seconds| OpenSample {
                    line: line.number,
                    seconds,
                });
                self.in_junk = false;
                return self.open.is_some();
            }
            (b"END_SAMPLE", Some(open)) => {
                if let Err(overflow) = self.heap.close_sample(open.seconds) {
                    self.problems.at_line(open.line, overflow.to_string());
                }
                self.last_line = line.number;
                self.open = None;
            }
            (b"JOB", None) => self.command = Some(unquote(rest)),
            (b"DATE" | b"SAMPLE_UNIT" | b"VALUE_UNIT" | b"MARK" | b"", _) => {}
            _ => return false,
        }
        true
    }

    #[cold]
    fn reject(&mut self, line: &Line) {
        let quoted = excerpt(line.text);
        match self.open {
            // The cut is reported once, for the whole sample.
            Some(_) if !line.terminated => {}
            Some(_) => self
                .problems
                .at_line(line.number, format!("expected a label and its bytes, found {quoted}")),
            None if self.in_junk => {}
            None => {
                self.in_junk = true;
                self.problems.at_line(
                    line.number,
                    format!("skipped text outside any sample, starting with {quoted}"),
                );
            }
        }
    }
}

fn unquote(text: &[u8]) -> String {
    let text = text.strip_prefix(b"\"").unwrap_or(text);
    lossy(text.strip_suffix(b"\"").unwrap_or(text)).replace("\"\"", "\"")
}

/// A flag with anything after its letter, such as `-hcmain`, is a filter and not a breakdown.
fn breakdown_in_command(command: &str) -> Option<Breakdown> {
    let (_, flags) = command.rsplit_once("+RTS")?;
    flags.split_whitespace().rev().find_map(|flag| match flag {
        "-hc" | "-hC" => Some(Breakdown::CostCentre),
        "-hm" | "-hM" => Some(Breakdown::Module),
        "-hd" | "-hD" => Some(Breakdown::Description),
        "-hy" | "-hY" => Some(Breakdown::Type),
        "-hr" | "-hR" => Some(Breakdown::Retainer),
        "-hb" | "-hB" => Some(Breakdown::Biography),
        "-hT" => Some(Breakdown::ClosureType),
        "-hi" => Some(Breakdown::InfoTable),
        "-he" => Some(Breakdown::Era),
        _ => None,
    })
}

/// For a bare `-h`, and for programs that do not record their flags.
pub(crate) fn breakdown_of_labels(labels: &[String]) -> Breakdown {
    let any = |test: fn(&str) -> bool| labels.iter().any(|label| test(label));
    let all = |test: fn(&str) -> bool| !labels.is_empty() && labels.iter().all(|label| test(label));
    if all(|label| label.starts_with("0x")) {
        Breakdown::InfoTable
    } else if all(|label| integer(label.as_bytes()).is_some()) {
        Breakdown::Era
    } else if all(|label| matches!(label, "LAG" | "USE" | "DRAG" | "VOID" | "INHERENT_USE")) {
        Breakdown::Biography
    } else if any(|label| label == "MAIN" || NumberedLabel::parse(label).is_some()) {
        Breakdown::CostCentre
    } else if any(|label| label.starts_with('<')) {
        Breakdown::Description
    } else if any(|label| label == "*" || label.starts_with("->")) {
        Breakdown::Type
    } else {
        Breakdown::ClosureType
    }
}
