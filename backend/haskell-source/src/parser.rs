//! Runs the grammar within a budget of work.
//!
//! The grammar takes quadratic time on some input, by looking far ahead or by recovering from one
//! error after another. Counting work rather than time stops it at the same point on any machine.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tree_sitter::{LogType, ParseOptions, ParseState, Parser, Point, Tree};

// A unit of work is one operation of the parser. Ordinary code takes one to four for each byte.
const BASE_BUDGET: u64 = 50_000;
const BUDGET_PER_BYTE: u64 = 12;
/// Bounds memory too, since an operation adds at most a few hundred bytes to the tree.
const MAX_BUDGET: u64 = 1_500_000;

const OPERATIONS_PER_REPORT: u64 = 100;
/// The parser is handed the code in small pieces, so that reading it again is seen and charged.
const READ_BYTES: usize = 64;
const READ_COST: u64 = 4;
/// A recovery may copy all that was parsed before it, so it costs a unit for this many bytes.
const RECOVERY_BYTES_PER_UNIT: u64 = 16;

/// Several times what a unit of work takes, unless the parser is recovering from errors.
const TIME_PER_UNIT: Duration = Duration::from_micros(1);

/// The tree of the whole code, if it has no errors and is within the budget.
pub(crate) fn parse_whole(code: &str) -> Option<Tree> {
    // Counting recoveries is slow, and sound code has none. The clock only decides whether they
    // need to be counted, so it has no say in the result.
    let mut parser = BudgetedParser::new(code)?;
    let deadline = Instant::now() + TIME_PER_UNIT * parser.budget.get() as u32;
    let mut tree = parser.parse(code, 0, Some(deadline));
    let is_late = tree.is_none() && parser.budget.get() > 0;
    if is_late {
        parser = BudgetedParser::counting_recoveries(code)?;
        tree = parser.parse(code, 0, None);
    }
    tree.filter(|tree| !tree.root_node().has_error())
}

/// A tree for each part of the code, errors and all, if together they are within the budget.
/// Parts run from one of `boundaries` to the next, each of which is the start of a line.
pub(crate) fn parse_parts(code: &str, boundaries: &[usize]) -> Option<Vec<Tree>> {
    let mut parser = BudgetedParser::counting_recoveries(code)?;
    boundaries
        .windows(2)
        .map(|part| parser.parse(&code[..part[1]], part[0], None))
        .collect()
}

struct BudgetedParser {
    parser: Parser,
    budget: Cell<u64>,
    /// Those that are not charged yet.
    recoveries: Arc<AtomicU64>,
}

impl BudgetedParser {
    fn new(code: &str) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_haskell::LANGUAGE.into()).ok()?;
        let budget = BASE_BUDGET + BUDGET_PER_BYTE * code.len() as u64;
        Some(Self {
            parser,
            budget: Cell::new(budget.min(MAX_BUDGET)),
            recoveries: Arc::default(),
        })
    }

    /// The parser tells of its recoveries only in its log.
    fn counting_recoveries(code: &str) -> Option<Self> {
        let mut this = Self::new(code)?;
        let recoveries = Arc::clone(&this.recoveries);
        this.parser.set_logger(Some(Box::new(move |kind, message| {
            if kind == LogType::Parse && message.starts_with("recover") {
                recoveries.fetch_add(1, Ordering::Relaxed);
            }
        })));
        Some(this)
    }

    /// Parses `code[start..]`, with offsets into all of `code`.
    fn parse(&mut self, code: &str, start: usize, deadline: Option<Instant>) -> Option<Tree> {
        let included = tree_sitter::Range {
            start_byte: start,
            end_byte: code.len(),
            start_point: Point::new(0, 0),
            end_point: Point::new(code[start..].matches('\n').count(), 0),
        };
        self.parser.set_included_ranges(&[included]).ok()?;

        let spend = |cost: u64| {
            self.budget.set(self.budget.get().saturating_sub(cost));
            self.budget.get() > 0
        };
        let mut read = |offset: usize, _: Point| -> &[u8] {
            if !spend(READ_COST) {
                // The scanner cannot be interrupted, but it stops at the end of the input.
                return &[];
            }
            let end = code.ceil_char_boundary(offset.saturating_add(READ_BYTES));
            code.as_bytes().get(offset..end).unwrap_or_default()
        };
        let mut on_progress = |state: &ParseState| {
            let parsed = state.current_byte_offset().saturating_sub(start) as u64;
            let recoveries = self.recoveries.swap(0, Ordering::Relaxed);
            let cost = OPERATIONS_PER_REPORT + recoveries * parsed / RECOVERY_BYTES_PER_UNIT;
            let is_late = deadline.is_some_and(|deadline| Instant::now() > deadline);
            if spend(cost) && !is_late {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let tree = self.parser.parse_with_options(&mut read, None, Some(options));
        if self.budget.get() == 0 {
            return None;
        }
        tree
    }
}
