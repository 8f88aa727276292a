//! `thunkscope open`: the dashboard for one run, on a store that lasts as long as the command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use tokio::net::TcpListener;

use super::{Inputs, warn};
use crate::library::{Library, Limits};
use crate::store::{Location, NewRun, ProjectName};
use crate::web::{self, App, Keys, Urls};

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
        Self {
            no_browser: false,
            inputs,
        }
    }

    pub fn run(self) -> anyhow::Result<ExitCode> {
        super::run_server(self.serve())
    }

    async fn serve(self) -> anyhow::Result<ExitCode> {
        let folder = tempfile::Builder::new().prefix("thunkscope-").tempdir()?;
        let limits = Limits::for_command(self.inputs.limit.max_run_size.as_u64());
        let library = Library::new(Location::embedded(folder.path().join("data")).open().await?, limits);
        let paths = self.inputs.paths;
        let run = NewRun::titled(ProjectName::new("local")?, &title_of(&paths));
        let record = library
            .create_own_run(run, move |stage| stage.add_paths(&paths))
            .await?;
        library
            .store
            .remarks(&record.id)
            .await?
            .iter()
            .for_each(|remark| warn(&remark.to_string()));

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let app = App::new(
            library,
            Urls::new(listener.local_addr()?, None),
            Keys::new(None, None, None),
        );
        let link = format!(
            "{}&next=/runs/{}",
            app.printed_link().await?.unwrap_or_default(),
            record.id
        );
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
    let name = paths.first().and_then(|path| {
        Some(
            std::path::absolute(path)
                .ok()?
                .file_name()?
                .to_string_lossy()
                .into_owned(),
        )
    });
    name.unwrap_or_else(|| "run".to_owned())
}
