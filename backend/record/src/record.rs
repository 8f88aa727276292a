//! The order of a recording: build, measure, and then build and run with cost centres.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use thunkscope_formats::{BuildKind, Ending};

use crate::build::{Program, Recipe, Target};
use crate::console::say;
use crate::error::{Error, Result};
use crate::execute::{Execution, Input, Runtime};
use crate::options::{CostCentres, Options};
use crate::run_folder::RunFolder;
use crate::signals::is_set;

/// Records into `folder`, which must be new or empty, and returns how the last execution ended.
/// One that is not whole is the last, and the run keeps what it has.
///
/// Set `interrupted` on SIGINT and SIGTERM. The program is out of the terminal's reach, and gets
/// one SIGINT from here, so that it writes its reports.
pub fn record(options: &Options, folder: &Path, interrupted: &AtomicBool) -> Result<Ending> {
    RunFolder::ensure_unused(folder)?;
    let input = Input::of(options.stdin.as_deref())?;
    let recorder = Recorder {
        options,
        input,
        interrupted,
    };
    let ending = match Target::find(options, interrupted) {
        Ok(Target::Binary(program)) => recorder.record_binary(&program, folder),
        Ok(Target::Source(recipe)) => recorder.record_source(&recipe, folder),
        Err(error) => Err(error),
    };
    match ending {
        // The terminal's Ctrl-C reaches the tools too.
        Err(Error::BuildFailed | Error::ToolFailed(_)) if is_set(interrupted) => Err(Error::Interrupted),
        other => other,
    }
}

struct Recorder<'a> {
    options: &'a Options,
    input: Input,
    interrupted: &'a AtomicBool,
}

impl Recorder<'_> {
    fn record_source(&self, recipe: &Recipe, folder: &Path) -> Result<Ending> {
        let ordinary = recipe.build(BuildKind::Ordinary)?;
        let runtime = Runtime::of(&ordinary.executable)?;
        let mut run = RunFolder::create(folder)?;
        let build = run.add_build(BuildKind::Ordinary, Some(recipe.ghc), &ordinary.modules)?;
        self.say_plan(self.options.cost_centres.is_some());
        let ending = self.execution(&ordinary, &runtime, Some(build)).run_first(&mut run)?;

        match self.options.cost_centres {
            Some(cost_centres) if ending.is_whole() => {
                let profiled = self.add_cost_centres(recipe, cost_centres, &mut run)?;
                Ok(profiled.unwrap_or(ending))
            }
            _ => Ok(ending),
        }
    }

    /// The run is useful without them, so a build that fails is only a notice.
    fn add_cost_centres(
        &self,
        recipe: &Recipe,
        cost_centres: CostCentres,
        run: &mut RunFolder,
    ) -> Result<Option<Ending>> {
        let kind = match cost_centres {
            CostCentres::Late if recipe.ghc.has_late_cost_centres() => BuildKind::Late,
            CostCentres::Late | CostCentres::Auto => BuildKind::Auto,
        };
        let built = recipe
            .build(kind)
            .and_then(|program| Ok((Runtime::of(&program.executable)?, program)));
        if is_set(self.interrupted) {
            run.notice("there are no cost centres, since the recording was interrupted before their execution")?;
            return Ok(None);
        }
        let (runtime, profiled) = match built {
            Ok(built) => built,
            Err(Error::BuildFailed) => {
                run.notice("there are no cost centres, since the profiled build failed")?;
                return Ok(None);
            }
            Err(error) => {
                run.notice(format!("there are no cost centres, since {error}"))?;
                return Ok(None);
            }
        };
        if !runtime.is_profiled {
            run.notice("there are no cost centres, since the project's settings keep its build from being profiled")?;
            return Ok(None);
        }
        let build = run.add_build(kind, Some(recipe.ghc), &profiled.modules)?;
        self.execution(&profiled, &runtime, Some(build))
            .run_second(run)
            .map(Some)
    }

    fn record_binary(&self, program: &Program, folder: &Path) -> Result<Ending> {
        let runtime = Runtime::of(&program.executable)?;
        let mut run = RunFolder::create(folder)?;
        run.notice(
            "the binary was built elsewhere, so the run has no Core and no sources; record its target for those",
        )?;
        let build = if runtime.is_profiled {
            None
        } else {
            if self.options.cost_centres.is_some() {
                run.notice("there are no cost centres, since the binary was built without `-prof`")?;
            }
            Some(run.add_build(BuildKind::Ordinary, runtime.version, &[])?)
        };
        self.say_plan(false);
        self.execution(program, &runtime, build).run_first(&mut run)
    }

    fn execution<'a>(&'a self, program: &'a Program, runtime: &'a Runtime, build: Option<usize>) -> Execution<'a> {
        Execution {
            program,
            runtime,
            build,
            options: self.options,
            input: &self.input,
            interrupted: self.interrupted,
        }
    }

    fn say_plan(&self, runs_twice: bool) {
        let times = if runs_twice {
            "twice: as it is shipped, and then with cost centres"
        } else {
            "once"
        };
        say(&format!("the program will run {times}"));
        if self.options.stop.is_some() {
            say("it will be stopped with SIGINT, so that it writes its reports");
        }
    }
}
