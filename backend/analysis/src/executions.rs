//! A program that runs with `-l` writes each heap sample twice: to its `.hp` and to its eventlog.

use thunkscope_formats::Heap;

use crate::files::FileFormat;
use crate::run::{FileId, LinkedHeap, Run};

impl Run {
    /// Keeps one heap of each execution, and returns each dropped file with the one that stands for it.
    pub(crate) fn drop_twin_heaps(&mut self) -> Vec<(FileId, FileId)> {
        let (logs, mut others): (Vec<&LinkedHeap>, Vec<&LinkedHeap>) = self
            .heaps
            .iter()
            .partition(|linked| self.files[linked.file].format == FileFormat::Eventlog);
        let mut twins = Vec::new();
        for log in logs {
            let Some(at) = others.iter().position(|hp| is_same_execution(&hp.heap, &log.heap)) else {
                continue;
            };
            let hp = others.swap_remove(at);
            // The log's times agree with its markers, so it wins unless it has lost something.
            let soundness =
                |linked: &LinkedHeap| (linked.heap.samples().len(), self.files[linked.file].problems.is_empty());
            twins.push(if soundness(log) >= soundness(hp) {
                (hp.file, log.file)
            } else {
                (log.file, hp.file)
            });
        }
        self.heaps
            .retain(|linked| twins.iter().all(|&(dropped, _)| dropped != linked.file));
        twins
    }
}

/// The two files keep different clocks, so only the totals can be compared. Either may be cut, and
/// damage may have changed a few.
fn is_same_execution(a: &Heap, b: &Heap) -> bool {
    let (shorter, longer) = if a.samples().len() < b.samples().len() {
        (a, b)
    } else {
        (b, a)
    };
    a.breakdown == b.breakdown && {
        let totals: foldhash::HashSet<u64> = longer.samples().iter().map(|sample| sample.total).collect();
        let shared = shorter
            .samples()
            .iter()
            .filter(|sample| totals.contains(&sample.total))
            .count();
        4 * shared >= 3 * shorter.samples().len() && (shared > 0 || longer.samples().is_empty())
    }
}
