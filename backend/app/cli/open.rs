//! `thunkscope open`: the dashboard for one run, on a store that lasts as long as the command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use tokio::net::TcpListener;

use super::serve::origin;
use super::{Inputs, warn};
use crate::intake::{self, IntakeError, Stage};
use crate::library::{Library, Limits};
use crate::store::{NewRun, ProjectName, Store};
use crate::web::{self, App};

#[derive(Args)]
pub struct Open {
    /// Print the link without starting a browser
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    inputs: Inputs,
}

impl Open {
    pub(super) fn of(inputs: Inputs) -> Self {
        Self { no_browser: false, inputs }
    }

    #[tokio::main]
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let folder = tempfile::Builder::new().prefix("thunkscope-").tempdir()?;
        let limits =
            Limits { run_bytes: self.inputs.limit.max_run_size.as_u64(), cache_bytes: u64::MAX, concurrent_uploads: 4 };
        let library = Library::new(Store::open(&folder.path().join("data")).await?, limits);
        let paths = self.inputs.paths;
        let title = title_of(&paths);
        let staged = library.stage(move |stage| stage_paths(stage, &paths)).await?;
        staged.remarks.iter().for_each(|file| warn(&format!("{}: {}", file.path, file.remark)));
        let record = library.create_run(NewRun { project: ProjectName::new("local")?, title }, staged).await?;

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (app, link) = App::new(library, &origin(listener.local_addr()?), None);
        let link = format!("{link}&next=/runs/{}", record.id);
        println!("Showing the run until you press Ctrl-C, at\n\n  {link}\n");
        if !self.no_browser {
            // A browser in the terminal does not return until it is closed.
            std::thread::spawn(move || {
                webbrowser::open(&link).inspect_err(|_| warn("no browser could be started; open the link yourself"))
            });
        }
        web::serve(listener, app).await?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The name of the first path, which for `.` is that of the current folder.
pub fn title_of(paths: &[PathBuf]) -> String {
    let name = paths
        .first()
        .and_then(|path| Some(std::path::absolute(path).ok()?.file_name()?.to_string_lossy().into_owned()));
    name.unwrap_or_else(|| "run".to_owned())
}

fn stage_paths(stage: &mut Stage, paths: &[PathBuf]) -> Result<(), IntakeError> {
    for input in intake::files_under(paths)? {
        let (name, before) = (input.name(), stage.kept());
        let mut reader = input.open().map_err(|error| IntakeError::Unreadable(format!("{name}: {error}")))?;
        stage.add_as(&name, &mut reader, input.named)?;
        if input.named && stage.kept() == before {
            return Err(stage.refusal_of(&name));
        }
    }
    Ok(())
}
