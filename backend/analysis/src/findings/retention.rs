//! Evaluated data grows or stays.

use thunkscope_formats::{Breakdown, NumberedLabel};

use super::live::{Census, Matter, largest_holders, live_stake};
use super::{Finding, FindingKind};
use crate::format::{bytes, listing, percent, share};
use crate::run::{HeapId, Run};

const MIN_BYTES: u64 = 5_000_000;

/// Whether a quarter of the peak is alive in a quarter of the samples, which a passing spike is not.
fn lasts(series: impl ExactSizeIterator<Item = u64>, peak: u64) -> bool {
    let samples = series.len();
    peak >= MIN_BYTES && 4 * series.filter(|&bytes| bytes >= peak / 4).count() >= samples
}

pub(super) fn find(census: &Census) -> Option<Finding> {
    let (run, (_, data)) = (census.run, census.peak_of(Matter::Data));
    if !lasts(census.series(Matter::Data), data) {
        return None;
    }
    let bands = census.main_bands(Matter::Data);
    let blame = census.blame(&bands);
    let kinds = listing(
        bands
            .iter()
            .map(|&band| format!("`{}`", run.band_name(census.linked, band))),
        3,
    );
    let stays = census
        .series(Matter::Data)
        .next_back()
        .is_some_and(|last| last >= data / 2);
    let holder = blame.band.and_then(|band| top_level_holder(run, band));
    let held = match (&holder, blame.band) {
        (Some(name), _) => format!(
            " They belong to the top-level value `{name}`: a CAF, which stays alive while any code may still use it."
        ),
        (None, Some(_)) => " Their stack shows no CAF that would hold them.".to_owned(),
        (None, None) => String::new(),
    };
    let summary = format!(
        "Evaluated data grows to {}{}{}.{}{held}{} This may be intended.",
        bytes(data),
        if stays {
            " and is still there at the last sample"
        } else {
            ""
        },
        if kinds.is_empty() {
            kinds
        } else {
            format!(": mostly {kinds}")
        },
        blame.describe(run),
        unused_share(run).unwrap_or_default(),
    );
    let advice = match holder {
        Some(name) => format!("If it is not, use `{name}` only once: compute all results in one pass, and make it a function of an argument so that it is not kept."),
        None => "If it is not, look for a second use of the structure, such as `length` after `sum`, and fold both into one pass; or bound the container that keeps growing. `+RTS -hr` names what holds it.".to_owned(),
    };
    Some(Finding {
        kind: FindingKind::Retention,
        stake: live_stake(data),
        bands: census.evidence(&bands, &blame),
        centre: blame.centre,
        sites: blame.sites,
        summary,
        advice,
    })
}

/// For a run whose profiles do not tell thunks from data.
pub(super) fn of_unknown_matter(run: &Run) -> Option<Finding> {
    let heap = &run.heaps.iter().find(|linked| !linked.heap.samples().is_empty())?.heap;
    let holder = largest_holders(run).into_iter().next();
    let largest = holder.as_ref().map(|holder| {
        format!(
            " Its largest band is what `{}` allocated.",
            run.centre_name(&holder.centre)
        )
    });
    lasts(heap.samples().iter().map(|sample| sample.total), heap.peak()).then(|| Finding {
        kind: FindingKind::HeapGrowth,
        stake: live_stake(heap.peak()),
        centre: holder.as_ref().map(|holder| holder.centre.clone()),
        sites: Vec::new(),
        bands: holder.iter().map(|holder| holder.band).collect(),
        summary: format!("The live heap reaches {}.{} These files do not show whether it holds thunks or data, and it may be intended.", bytes(heap.peak()), largest.unwrap_or_default()),
        advice: "Run with `+RTS -hT` and add the profile, to tell a leak of thunks from retained data.".to_owned(),
    })
}

/// The centre just inside `CAF` on a band's stack. Everything runs inside `main`, so that is none.
fn top_level_holder(run: &Run, (heap, band): (HeapId, thunkscope_formats::BandId)) -> Option<String> {
    let label = run.whole_label(&run.heaps[heap], band);
    let text = NumberedLabel::parse(&label).filter(|label| !label.cut)?.text;
    let mut outermost_first = text.rsplit('/');
    let root = outermost_first.next()?;
    let name = match root.strip_prefix("CAF:") {
        Some(name) => name,
        None => root
            .strip_suffix(".CAF")
            .map(|_| outermost_first.next().unwrap_or(root))?,
    };
    (!name.starts_with("main")).then(|| name.to_owned())
}

/// What a `-hb` profile adds.
fn unused_share(run: &Run) -> Option<String> {
    let heap = &run.heap_by(Breakdown::Biography)?.heap;
    let sample = heap.peak_sample()?;
    let unused: u64 = heap
        .cells(sample)
        .filter(|&(band, _)| matches!(&*heap.labels()[band], "DRAG" | "VOID"))
        .map(|(_, bytes)| bytes)
        .sum();
    Some(format!(
        " At the peak, {} of the heap is never used again.",
        percent(share(unused, sample.total))
    ))
}
