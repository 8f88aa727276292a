//! The demo: real runs from `fixtures/`, built into the binary.

use std::borrow::Cow;
use std::sync::LazyLock;

use rust_embed::Embed;
use thunkscope_analysis::{Origin, Run, read_file};

use crate::intake::Stage;
use crate::library::Library;
use crate::store::{NewRun, ProjectName};

pub const PROJECT: &str = "demo";

/// Oldest first, so that each fix is compared with the run that it mends.
const PROGRAMS: [&str; 10] = [
    "phases",
    "layouts",
    "interpreter",
    "retained",
    "overloaded",
    "tally",
    "stats",
    "stats-fixed",
    "nodups",
    "nodups-fixed",
];

#[derive(Embed)]
#[folder = "fixtures"]
#[include = "*/src/*"]
#[exclude = "routes/*"]
#[include = "phases/9.10-plain/*"]
#[include = "*/9.10-auto/*"]
#[exclude = "*/terse/*"]
#[exclude = "*/extra/*"]
#[exclude = "*.json"]
struct Fixtures;

fn files(program: &str) -> impl Iterator<Item = (String, Cow<'static, [u8]>)> {
    Fixtures::iter().filter_map(move |path| {
        let name = path
            .strip_prefix(program)?
            .strip_prefix('/')?
            .trim_start_matches("9.10-auto/")
            .trim_start_matches("9.10-plain/")
            .to_owned();
        Some((name, Fixtures::get(&path)?.data))
    })
}

/// The run that the guides are written on, whether or not the demo is installed.
pub static NODUPS: LazyLock<Run> = LazyLock::new(|| {
    Run::link(
        files("nodups")
            .filter_map(|(name, data)| read_file(&name, &data[..], Origin::Named).ok())
            .collect(),
    )
});

/// Adds the demo runs that the library does not have.
pub async fn install(library: &Library) -> anyhow::Result<()> {
    let project = ProjectName::new(PROJECT)?;
    for program in PROGRAMS {
        if library.store.find_run(&project, program).await?.is_none() {
            // A label keeps one program from being the baseline of another.
            let mut run = NewRun::titled(project.clone(), program);
            run.details.labels = format!("program:{}", program.trim_end_matches("-fixed"));
            let fill =
                move |stage: &mut Stage| files(program).try_for_each(|(name, data)| stage.add(&name, &mut &data[..]));
            library.create_own_run(run, fill).await?;
        }
    }
    Ok(())
}
