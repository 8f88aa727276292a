//! A finding, with its evidence as links.

use askama::Template;
use thunkscope_analysis::format::shortened;
use thunkscope_analysis::{CentreRef, Finding, Quantity};

use super::{Chip, Link, Prose};
use crate::web::context::RunView;

#[derive(Template)]
#[template(path = "parts/finding.html")]
pub struct FindingView {
    title: &'static str,
    stake: String,
    is_live: bool,
    summary: Prose,
    advice: Prose,
    evidence: Vec<(&'static str, Link)>,
    sites: Vec<Chip>,
}

impl FindingView {
    pub fn new(view: &RunView, finding: &Finding) -> Self {
        let run = &*view.run;
        let mut evidence: Vec<(&str, Link)> = finding
            .centre
            .iter()
            .map(|centre| ("cost centre", view.centre_ref_link(centre)))
            .collect();
        if let Some(CentreRef::Known(centre)) = finding.centre {
            evidence.extend(
                run.source_of_centre(&run.centres[centre])
                    .map(|place| ("source", view.source_link(place))),
            );
        }
        evidence.extend(finding.bands.iter().map(|&(heap, band)| {
            (
                "band",
                Link::new(
                    &shortened(&run.band_name(&run.heaps[heap], band), 36),
                    view.band_url(&run.heaps[heap], band),
                ),
            )
        }));
        Self {
            title: finding.kind.title(),
            stake: finding.stake.to_string(),
            is_live: finding.stake.quantity == Quantity::Live,
            summary: Prose(finding.summary.clone()),
            advice: Prose(finding.advice.clone()),
            evidence,
            sites: finding
                .sites
                .iter()
                .take(6)
                .map(|&site| Chip::of_site(run, site, |label| Link::new(label, view.site_url(site))))
                .collect(),
        }
    }
}
