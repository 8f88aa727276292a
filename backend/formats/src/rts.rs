//! Reads the runtime's own summary: the page of `+RTS -s`, the line of `-t`, or the list of
//! `-t --machine-readable`. Any of them may stand among a program's other output.

use serde::Serialize;
use utoipa::ToSchema;

use crate::text::decimal;
use crate::{Excerpt, Problem, Problems};

/// Sizes are bytes, and times are seconds of CPU. What a form of the summary lacks is null.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
pub struct RtsSummary {
    pub allocated: u64,
    pub copied: Option<u64>,
    /// The most that survived a major collection.
    pub max_residency: Option<u64>,
    /// The most that the runtime took from the operating system.
    pub memory_in_use: Option<u64>,
    pub collections: Option<u64>,
    pub mutator_seconds: Option<f64>,
    pub gc_seconds: Option<f64>,
    pub total_seconds: Option<f64>,
}

impl RtsSummary {
    /// The share of the time that the program itself ran.
    pub fn productivity(&self) -> Option<f64> {
        Some(self.mutator_seconds? / self.total_seconds.filter(|&total| total > 0.0)?)
    }
}

const PAGE: &str = " bytes allocated in the heap";
const LINE: &str = "<<ghc: ";
const LIST: &str = "[(\"bytes allocated\", ";

/// What the other lines of the page hold, one each.
const PAGE_MARKS: [&str; 19] = [
    " bytes copied during GC",
    " bytes maximum ",
    " total memory in use",
    "Tot time (elapsed)",
    " colls,",
    " collections",
    " syncs,",
    " concurrent,",
    "Parallel GC work balance: ",
    "TASKS: ",
    "SPARKS: ",
    "s elapsed)",
    "% elapsed)",
    " bytes per MUT second",
    "% of total user",
    "gc_alloc_block_sync: ",
    "whitehole_",
    "].sync: ",
    "].sync_large_objects: ",
];

fn is_start(line: &str) -> bool {
    [PAGE, LINE, LIST].iter().any(|mark| line.contains(mark))
}

/// Whether a summary ends with this line. What follows it is the program's own output.
fn is_end(line: &str) -> bool {
    line.contains("% of total user") || line.contains(LINE) || line.trim() == "]"
}

/// The summaries in a log, without the program's output around and between their lines.
pub fn rts_summary_excerpt(text: &str) -> Option<Excerpt> {
    let mut is_inside = false;
    Excerpt::of(text, |offset, line| {
        let kept = if is_start(line) {
            is_inside = true;
            without_output(line)
        } else if is_inside && is_continuation(line) || offset == 0 && is_command(line) {
            line
        } else {
            ""
        };
        is_inside &= !is_end(line);
        kept
    })
}

/// The command line of the program that a summary is of, if it says.
pub fn rts_summary_command(text: &str) -> Option<&str> {
    text.lines().next().filter(|line| is_command(line))
}

/// A summary in a file of its own starts with the program's command line.
fn is_command(line: &str) -> bool {
    line.contains(" +RTS ") && !line.starts_with(['$', '+', '>'])
}

fn is_continuation(line: &str) -> bool {
    line.trim_start().starts_with(",(\"") || line.trim() == "]" || PAGE_MARKS.iter().any(|mark| line.contains(mark))
}

/// Output that ends without a newline shares the summary's first line.
fn without_output(line: &str) -> &str {
    if let Some(start) = line.find(LINE) {
        let end = line[start..].find(">>").map_or(line.len(), |at| start + at + 2);
        return &line[start..end];
    }
    if let Some(start) = line.find(LIST) {
        return &line[start..];
    }
    let before_mark = line.split(PAGE).next().unwrap_or_default();
    let output = before_mark.trim_end_matches(|c: char| c.is_ascii_digit() || c == ',');
    &line[output.trim_end().len()..]
}

/// `None` if the text holds no summary.
pub fn read_rts_summary(text: &str) -> Option<(RtsSummary, Vec<Problem>)> {
    let mut lines = (1..)
        .zip(text.lines())
        .skip_while(|(_, line)| !is_start(line))
        .peekable();
    let (number, first) = lines.next()?;
    let rest: Vec<&str> = std::iter::from_fn(|| lines.next_if(|(_, line)| !is_start(line)))
        .map(|(_, line)| line)
        .collect();
    let rest = &rest[..rest.iter().position(|line| is_end(line)).unwrap_or(rest.len())];
    let summary = match first.split_once(LINE) {
        Some((_, line)) => of_line(line),
        None if first.contains(LIST) => of_list(first, rest),
        None => of_page(first, rest),
    }?;
    let mut problems = Problems::default();
    if summary.gc_seconds.is_none() {
        problems.cut_at_line(number, "the summary that starts here stops before its times");
    }
    if let Some((second, _)) = lines.next() {
        problems.at_line(second, "a second summary starts here and is left out");
    }
    Some((summary, problems.finish()))
}

/// The figure just before `mark`.
fn before(line: &str, mark: &str) -> Option<u64> {
    line.split_once(mark)?
        .0
        .split([' ', '\t', '/'])
        .next_back()?
        .replace(',', "")
        .parse()
        .ok()
}

fn seconds(word: &str) -> Option<f64> {
    decimal(word.trim_end_matches('s').as_bytes())
}

/// Older runtimes write `MB` for the same mebibytes.
fn mebibytes(count: u64) -> u64 {
    count.saturating_mul(1 << 20)
}

fn of_page(first: &str, rest: &[&str]) -> Option<RtsSummary> {
    let figure = |mark| rest.iter().find_map(|line| before(line, mark));
    let total = |marks: &[&str]| {
        rest.iter()
            .filter_map(|line| marks.iter().find_map(|mark| before(line, mark)))
            .reduce(u64::saturating_add)
    };
    let time = |phase| {
        rest.iter()
            .find_map(|line| match line.split_whitespace().take(3).collect::<Vec<_>>()[..] {
                [own, "time", figure] if own == phase => seconds(figure),
                _ => None,
            })
    };
    Some(RtsSummary {
        allocated: before(first, PAGE)?,
        copied: total(&[" bytes copied during GC"]),
        max_residency: figure(" bytes maximum residency"),
        memory_in_use: [" MiB total memory", " MB total memory", " Mb total memory"]
            .into_iter()
            .find_map(figure)
            .map(mebibytes),
        collections: total(&[" colls,", " collections"]),
        mutator_seconds: time("MUT"),
        gc_seconds: time("GC"),
        total_seconds: time("Total"),
    })
}

fn of_line(line: &str) -> Option<RtsSummary> {
    let time = |mark| seconds(line.split_once(mark)?.0.rsplit(' ').next()?);
    let [init, mutator_seconds, gc_seconds] = [" INIT", " MUT", " GC ("].map(time);
    Some(RtsSummary {
        allocated: before(line, " bytes,")?,
        copied: None,
        max_residency: before(line, " avg/max"),
        memory_in_use: before(line, "M in use").map(mebibytes),
        collections: before(line, " GCs"),
        mutator_seconds,
        gc_seconds,
        total_seconds: [init, mutator_seconds, gc_seconds].into_iter().sum(),
    })
}

fn of_list(first: &str, rest: &[&str]) -> Option<RtsSummary> {
    let value = |keys: &[&str]| {
        [first].iter().chain(rest).find_map(|line| {
            let mut quoted = line.split('"').skip(1).step_by(2);
            quoted.next().filter(|key| keys.contains(key)).and(quoted.next())
        })
    };
    let figure = |keys: &[&str]| value(keys)?.parse::<u64>().ok();
    let time = |keys: &[&str]| seconds(value(keys)?);
    let (mutator_seconds, gc_seconds) = (
        time(&["mut_cpu_seconds", "mutator_cpu_seconds"]),
        time(&["GC_cpu_seconds"]),
    );
    Some(RtsSummary {
        allocated: figure(&["bytes allocated"])?,
        copied: figure(&["copied_bytes"]),
        max_residency: figure(&["max_bytes_used"]),
        memory_in_use: figure(&["peak_megabytes_allocated"]).map(mebibytes),
        collections: figure(&["num_GCs"]),
        mutator_seconds,
        gc_seconds,
        total_seconds: time(&["total_cpu_seconds"]).or_else(|| {
            [time(&["init_cpu_seconds"]), mutator_seconds, gc_seconds]
                .into_iter()
                .sum()
        }),
    })
}
