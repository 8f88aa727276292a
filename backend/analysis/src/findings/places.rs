//! Where in the source a finding is.

use itertools::Itertools;
use thunkscope_formats::SourceSpan;
use thunkscope_formats::samples::Frame;

use super::finding::{Finding, Place};
use crate::links::{Links, span_of};
use crate::model::{CentreRef, SourcePlace};
use crate::queries::allocation::Location;
use crate::queries::lines;

const MAX_PLACES: usize = 5;

impl From<SourcePlace<'_>> for Place {
    fn from(place: SourcePlace) -> Self {
        Self {
            file: place.source.path.clone(),
            line: place.start.0,
            is_in_run: true,
        }
    }
}

impl Place {
    pub(super) fn of_frame(links: &Links, frame: &Frame) -> Option<Self> {
        Self::new(Location::of(links, frame).place, span_of(frame))
    }

    /// `found` is where the run's sources have what GHC put at `span`.
    fn new(found: Option<SourcePlace>, span: Option<SourceSpan>) -> Option<Self> {
        found.map(Self::from).or_else(|| {
            Some(Self {
                file: span?.path.to_owned(),
                line: span?.start.0,
                is_in_run: false,
            })
        })
    }
}

/// An info table names the very expression, a centre its definition, and a site only its binding.
pub fn of(links: &Links, finding: &Finding) -> Vec<Place> {
    let sources = links.sources();
    let mut places = finding.places.clone();
    for &(heap, band) in &finding.bands {
        if let Some(table) = links.heap(heap).info_table(band)
            && let Some(span) = SourceSpan::parse(table.source)
            && (sources.has_any(table.module) || links.build().has_module(table.module))
        {
            places.extend(Place::new(sources.at(table.module, span), Some(span)));
        }
    }
    if let Some(CentreRef::Known(centre)) = finding.centre {
        places.extend(Place::new(sources.of_centre(centre), links.centres().span(centre)));
    }
    if places.is_empty() {
        let of_sites = finding
            .sites
            .iter()
            .take(MAX_PLACES)
            .filter_map(|&site| lines::source_of_site(links, site));
        places.extend(of_sites.map(Place::from));
    }
    places.into_iter().unique().take(MAX_PLACES).collect()
}
