//! Reads the text report of `+RTS -p`, `-P` and `-pa`, and the retainer sets of `-hr`.
//!
//! The report has a few lines of totals, a flat table of the dearest centres, and then the tree,
//! in which one leading space is one level.

mod row;

use std::io::Read;

use foldhash::HashMap;
use memchr::memmem;

use self::row::{Columns, Names, Row, RowCost};
use crate::problem::excerpt;
use crate::text::{Line, Lines, decimal, grouped_integer, integer, lossy, words};
use crate::{Centre, Cost, LocalCentreId, Problem, Problems, Profile, ReadError, RetainerSet, Stack, StackId};

const TITLE: &[u8] = b"Time and Allocation Profiling Report";

pub fn read_prof_text(reader: impl Read) -> Result<(Profile, Vec<Problem>), ReadError> {
    let mut lines = Lines::new(reader);
    let mut report = ReportReader::default();
    while let Some(line) = lines.next()? {
        report.read_line(&line);
    }
    report.finish(lines.number())
}

#[derive(Default, Clone, Copy)]
enum Section {
    #[default]
    Preamble,
    Command,
    Totals,
    Flat(Columns),
    Tree(Columns),
    /// After the tree, where only retainer sets belong.
    Trailer,
}

#[derive(Default)]
struct ReportReader {
    profile: Profile,
    problems: Problems,
    section: Section,
    /// The stacks from the root to the last row, each with its indentation.
    open: Vec<(usize, StackId)>,
    centre_ids: HashMap<Box<[u8]>, LocalCentreId>,
    key: Vec<u8>,
    flat: Vec<(LocalCentreId, Cost)>,
    numbers: Numbers,
    alloc_so_far: u64,
    last_width: usize,
    cut: bool,
    in_junk: bool,
    first_line: Option<u64>,
    /// The last line that gave anything.
    last_line: u64,
}

/// The stack numbers met so far, as bits. They lie close together, so few words are needed.
#[derive(Default)]
struct Numbers(HashMap<u32, u64>);

impl Numbers {
    fn contains(&self, number: u32) -> bool {
        self.0
            .get(&(number / 64))
            .is_some_and(|word| word >> (number % 64) & 1 == 1)
    }

    /// Returns whether it is new.
    fn insert(&mut self, number: u32) -> bool {
        let word = self.0.entry(number / 64).or_default();
        let before = *word;
        *word |= 1 << (number % 64);
        *word != before
    }
}

impl ReportReader {
    fn read_line(&mut self, line: &Line) {
        if line.text.is_empty() {
            return;
        }
        if let Section::Tree(columns) = self.section {
            return self.read_tree_line(line, columns);
        }
        let text = line.text.trim_ascii_start();
        if self.read_retainer_line(text) {
            return self.take_up(line.number);
        }
        match (self.section, Columns::from_header(line.text)) {
            (Section::Trailer, _) => {
                self.skip(line, "the text from here on is not part of the report, and is left out")
            }
            (_, Some(columns)) => {
                self.take_up(line.number);
                self.profile.exact = columns.exact;
                self.section = if columns.is_tree() {
                    Section::Tree(columns)
                } else {
                    Section::Flat(columns)
                };
            }
            (Section::Flat(columns), _) => {
                if let Some(row) = columns.row(line.text) {
                    let entry = (self.centre(&row.names), self.cost(&row));
                    self.flat.push(entry);
                    self.take_up(line.number);
                }
            }
            _ => self.read_heading(text, line.number),
        }
    }

    fn take_up(&mut self, line: u64) {
        self.first_line.get_or_insert(line);
        self.last_line = line;
    }

    fn read_heading(&mut self, text: &[u8], line: u64) {
        let figures: Vec<&[u8]> = words(text).collect();
        match figures[..] {
            [b"total", b"time", b"=", seconds, _, ticks, _, _, interval, unit, ..] => {
                let scale = if unit.starts_with(b"ms") { 1_000_000 } else { 1000 };
                self.profile.tick_nanoseconds = integer(interval).unwrap_or_default().saturating_mul(scale);
                self.profile.seconds = decimal(seconds).unwrap_or_default();
                self.profile.total_ticks = ticks.strip_prefix(b"(").and_then(integer).unwrap_or_default();
            }
            [b"total", b"alloc", b"=", bytes, ..] => {
                self.profile.total_alloc = grouped_integer(bytes).unwrap_or_default()
            }
            _ if matches!(self.section, Section::Command) => self.profile.command = lossy(text),
            _ => {
                if memmem::find(text, TITLE).is_some() {
                    self.section = Section::Command;
                    self.take_up(line);
                }
                return;
            }
        }
        self.take_up(line);
        self.section = Section::Totals;
    }

    #[inline]
    fn read_tree_line(&mut self, line: &Line, columns: Columns) {
        match columns.row(line.text) {
            // A cut can leave a last figure that looks whole; then the bytes do not add up.
            Some(row) if !line.terminated && columns.exact && !self.completes_total(&row) => {
                self.report_cut(line.number)
            }
            Some(row) if self.is_of_another_report(&row, line) => self.end_tree(line),
            Some(row) => {
                self.last_width = line.text.len();
                self.add_stack(&row, line.number)
            }
            None if line.text.starts_with(b"Retainer ") => self.section = Section::Trailer,
            None if !line.terminated => self.report_cut(line.number),
            None if self.has_all_bytes() || memmem::find(line.text, TITLE).is_some() => self.end_tree(line),
            None => self.skip(line, "expected a row of the tree"),
        }
    }

    /// Two executions that write one file leave the tail of the longer report after the shorter.
    #[inline]
    fn is_of_another_report(&self, row: &Row, line: &Line) -> bool {
        if row.depth == 0 {
            return !self.profile.stacks.is_empty();
        }
        if self.profile.exact {
            return self.has_all_bytes() && self.profile.has_alloc() && self.cost(row).alloc > 0;
        }
        // Percentages never add up exactly, so it takes two signs. The tail starts in the middle of a row.
        let is_complete = self.alloc_so_far >= self.profile.total_alloc - self.profile.total_alloc / 500;
        let is_repeat = self.numbers.contains(row.number);
        if self.in_junk {
            is_complete || is_repeat
        } else {
            is_complete && is_repeat && line.text.len() < self.last_width
        }
    }

    fn end_tree(&mut self, line: &Line) {
        self.section = Section::Trailer;
        self.read_line(line);
    }

    fn add_stack(&mut self, row: &Row, line: u64) {
        self.in_junk = false;
        self.last_line = line;
        let mut depth = row.depth;
        if row.names.name.is_empty() {
            self.problems.at_line(
                line,
                "this row has no name and so no depth; its cost is kept, below the row before it",
            );
            depth = self.open.last().map_or(0, |&(depth, _)| depth + 1);
        }
        while self.open.last().is_some_and(|&(open, _)| open >= depth) {
            self.open.pop();
        }
        if !self.numbers.insert(row.number) {
            let message = format!("stack number {} is used twice; both rows are kept", row.number);
            self.problems.at_line(line, message);
        }
        let parent = self.open.last().map(|&(_, stack)| stack);
        let stack = Stack {
            parent,
            centre: self.centre(&row.names),
            number: Some(row.number),
            own: self.cost(row),
        };
        self.open.push((depth, self.profile.stacks.push(stack)));
        self.alloc_so_far = self.alloc_so_far.saturating_add(stack.own.alloc);
    }

    fn centre(&mut self, names: &Names) -> LocalCentreId {
        self.key.clear();
        for part in [names.name, names.module, names.source] {
            self.key.extend_from_slice(part);
            self.key.push(0);
        }
        if let Some(&id) = self.centre_ids.get(&self.key[..]) {
            return id;
        }
        let name = if names.name.is_empty() {
            "<no name>".to_owned()
        } else {
            lossy(names.name)
        };
        let id = self.profile.centres.push(Centre {
            module: lossy(names.module),
            name,
            source: lossy(names.source),
        });
        self.centre_ids.insert(self.key[..].into(), id);
        id
    }

    fn cost(&self, row: &Row) -> Cost {
        let share = |percent: f64, total: u64| (percent / 100.0 * total as f64).round() as u64;
        let (ticks, alloc) = match row.cost {
            RowCost::Exact { ticks, alloc } => (ticks, alloc),
            RowCost::Percent { time, alloc } => (
                share(time, self.profile.total_ticks),
                share(alloc, self.profile.total_alloc),
            ),
        };
        Cost {
            entries: row.entries,
            alloc,
            ticks,
        }
    }

    fn has_all_bytes(&self) -> bool {
        self.profile.exact && self.alloc_so_far == self.profile.total_alloc
    }

    fn completes_total(&self, row: &Row) -> bool {
        self.alloc_so_far.saturating_add(self.cost(row).alloc) >= self.profile.total_alloc
    }

    fn report_cut(&mut self, line: u64) {
        self.cut = true;
        self.problems.cut_at_line(
            line,
            "the file stops inside the tree; the stacks after this line are missing",
        );
    }

    /// Reports a stretch of bad lines once.
    fn skip(&mut self, line: &Line, why: &str) {
        if !std::mem::replace(&mut self.in_junk, true) {
            self.problems
                .at_line(line.number, format!("{why}: {}", excerpt(line.text)));
        }
    }

    /// `SET 7 = {<Mod.inner,Mod.outer>, <>}`, or the statistics that each census prints.
    fn read_retainer_line(&mut self, text: &[u8]) -> bool {
        let Some(rest) = text.strip_prefix(b"SET ") else {
            return [&b"Retainer "[..], b"Max ", b"Average number of visits"]
                .iter()
                .any(|start| text.starts_with(start));
        };
        let rest = lossy(rest);
        let set = rest.split_once(" = {<").and_then(|(number, stacks)| {
            let stacks = stacks.strip_suffix(">}")?.split(">, <");
            Some(RetainerSet {
                number: number.parse().ok()?,
                stacks: stacks.map(retainer_stack).collect(),
            })
        });
        set.map(|set| self.profile.retainer_sets.push(set)).is_some()
    }

    fn finish(mut self, last_line: u64) -> Result<(Profile, Vec<Problem>), ReadError> {
        let has_tree = !self.profile.stacks.is_empty();
        if !has_tree && self.flat.is_empty() && self.profile.retainer_sets.is_empty() {
            let cause = format!("the report stops at line {last_line}, before its first cost centre");
            return Err(ReadError::Malformed(cause));
        }
        let missing = self.profile.total_alloc.saturating_sub(self.alloc_so_far);
        if !has_tree && !self.flat.is_empty() {
            self.problems.cut_at_line(
                last_line,
                "the tree of stacks is missing; only the dearest centres are known",
            );
        } else if self.profile.exact && missing > 0 && !self.cut {
            self.problems.cut_at_line(
                last_line,
                format!("rows are missing: the tree holds {missing} bytes fewer than the total"),
            );
        }
        let lines = self.first_line.unwrap_or(1)..=self.last_line;
        self.profile.lines = (lines != (1..=last_line)).then_some(lines);
        self.profile.retainer_sets.sort_by_key(|set| set.number);
        self.profile.sum_costs();
        // The flat table rounds once for a centre, where the tree rounds each of its stacks, mostly
        // to nothing. It also outlives a cut.
        if !self.profile.exact || missing > 0 {
            let mut flat: HashMap<LocalCentreId, Cost> = HashMap::default();
            for (centre, cost) in self.flat {
                *flat.entry(centre).or_default() += cost;
            }
            for (centre, cost) in flat {
                self.profile.costs[centre] = Cost {
                    entries: self.profile.costs[centre].entries,
                    ..cost
                };
            }
        }
        Ok((self.profile, self.problems.finish()))
    }
}

/// A comma starts a new centre only before a module's name, since `$fShow(,)` is one name.
fn retainer_stack(text: &str) -> Vec<String> {
    let mut centres: Vec<String> = Vec::new();
    for part in text.split(',').filter(|_| !text.is_empty()) {
        match centres.last_mut() {
            Some(last) if !part.starts_with(char::is_uppercase) => *last = format!("{last},{part}"),
            _ => centres.push(part.to_owned()),
        }
    }
    centres
}
