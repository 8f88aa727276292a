//! The sections of a run's document that rest on the ordinary build's samples.

use itertools::Itertools;
use thunkscope_analysis::links::{Expression, LinkedSamples, Links};
use thunkscope_analysis::model::function_name;
use thunkscope_analysis::queries::allocation::{self, Location};
use thunkscope_analysis::wording::{OUTSIDE_PROGRAM, describe_maker};
use thunkscope_text::format::{bytes, percent, share, shortened};
use thunkscope_text::{Text, text};

use super::document::{Block, Document, Item};

const EXPRESSIONS: usize = 8;
const MAKERS: usize = 3;
const TIME_ROWS: usize = 5;
const MAX_SOURCE_CHARS: usize = 90;

pub fn add_expressions(document: &mut Document, links: &Links, samples: LinkedSamples) {
    let items = allocation::top(samples, EXPRESSIONS).map(|own| expression_item(links, samples, own));
    document.section("Top allocators, in the ordinary build", [Block::items(items)]);
}

fn expression_item(links: &Links, samples: LinkedSamples, expression: &Expression) -> Item {
    let location = expression
        .frame
        .map(|frame| Location::of(links, samples.profile.frame(frame)));
    let allocated = expression.estimate.quantity();
    let text = text!(
        "{allocated} ± {error} ({part}): {place}",
        allocated,
        error = bytes(allocated.error),
        part = percent(share(allocated.value, samples.profile.alloc.bytes)),
        place = match location {
            Some(location) => text!(
                "`{name}`, {place}",
                name = function_name(location.frame),
                place = name_location(links, location)
            ),
            None => Text::literal(OUTSIDE_PROGRAM),
        },
    );
    let mut details = Vec::new();
    if let Some(place) = location.and_then(|location| location.place) {
        let words = place.first_line().split_whitespace().join(" ");
        let more = if place.end.0 > place.start.0 { " …" } else { "" };
        details.push(Text::code(shortened(&words, MAX_SOURCE_CHARS) + more));
    }
    let makers = allocation::makers(expression).into_iter().take(MAKERS);
    let notable = makers.filter(|(_, estimate)| share(estimate.bytes, allocated.value) >= 0.05);
    details.push(Text::join(
        notable.map(|(maker, estimate)| describe_maker(maker, estimate)),
        "; ",
    ));
    Item { text, details }
}

fn name_location(links: &Links, location: Location) -> String {
    match location.file_and_line() {
        Some((path, line)) => format!("{}:{line}", links.run().project_path(path)),
        None => location.frame.module.clone(),
    }
}

pub fn add_time(document: &mut Document, links: &Links, samples: LinkedSamples) {
    let rows = allocation::top_by_time(samples.profile, TIME_ROWS)
        .into_iter()
        .map(|row| {
            vec![
                row.time.to_string(),
                percent(share(row.time.value, samples.profile.nanoseconds)),
                function_name(row.function).to_owned(),
                row.function.module.clone(),
                row.place
                    .map(|frame| name_location(links, Location::of(links, frame)))
                    .unwrap_or_default(),
            ]
        });
    document.section(
        "Time",
        [Block::table(&["time", "share"], &["function", "module", "at"], rows)],
    );
}
