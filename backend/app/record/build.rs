//! Compiles a Haskell file or a cabal target, and finds the dumps and sources of what was built.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use thunkscope_formats::Recording;
use walkdir::WalkDir;

use super::flags::Version;
use super::{announce, copy};
use crate::intake::sources_referred_to;

pub struct Recipe {
    /// A Haskell file, or else a cabal target.
    pub target: String,
    pub ghc: PathBuf,
    pub ghc_options: Vec<String>,
    pub is_profiled: bool,
    pub build_folder: PathBuf,
}

pub struct Program {
    pub executable: PathBuf,
    pub is_profiled: bool,
    pub(super) version: Version,
    /// Each dump and source, with its path in the run's folder.
    files: Vec<(PathBuf, PathBuf)>,
}

impl Program {
    /// Copies its dumps and sources, and starts the description of the run.
    pub fn gather(&self, folder: &Path) -> anyhow::Result<Recording> {
        self.files
            .iter()
            .try_for_each(|(from, to)| copy(from, &folder.join(to)))?;
        let sources = self.files.iter().filter(|(_, to)| !is_dump(to));
        Ok(Recording::new(
            sources.map(|(_, to)| to.to_string_lossy().replace('\\', "/")).collect(),
        ))
    }
}

type Built = (PathBuf, Vec<(PathBuf, PathBuf)>);

impl Recipe {
    pub fn build(&self) -> anyhow::Result<Program> {
        let printed = output_of(Command::new(&self.ghc).arg("--numeric-version"))?;
        let version = Version::parse(&printed).with_context(|| format!("“{printed}” is no version of GHC"))?;
        let flags = version.flags(self.is_profiled)?;
        let flags: Vec<&str> = flags
            .into_iter()
            .chain(self.ghc_options.iter().map(String::as_str))
            .collect();
        let way = if self.is_profiled { "profiled" } else { "plain" };
        let (executable, files) = if is_source(Path::new(&self.target)) {
            self.with_ghc(&flags, &self.build_folder.join(format!("ghc-{way}")))?
        } else {
            self.with_cabal(&flags, &self.build_folder.join(format!("cabal-{way}")))?
        };
        Ok(Program {
            executable,
            is_profiled: self.is_profiled,
            version,
            files,
        })
    }

    fn with_ghc(&self, flags: &[&str], folder: &Path) -> anyhow::Result<Built> {
        let main = Path::new(&self.target);
        ensure!(main.is_file(), "there is no file {}", main.display());
        // GHC writes no dumps for a module that is up to date, and leaves those of other programs.
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        let (sources, objects) = (main.parent().unwrap_or(Path::new("")), folder.join("objects"));
        fs::create_dir_all(&objects)?;
        let executable = folder
            .join(main.file_stem().unwrap_or_default())
            .with_extension(std::env::consts::EXE_EXTENSION);
        let mut ghc = Command::new(&self.ghc);
        ghc.arg("-O")
            .args(["-prof", "-fprof-auto"].iter().filter(|_| self.is_profiled))
            .args(flags);
        ghc.args((sources != Path::new("")).then(|| format!("-i{}", sources.display())));
        compile(
            ghc.arg("-outputdir")
                .arg(&objects)
                .arg("-o")
                .arg(&executable)
                .arg(Path::new(".").join(main)),
        )?;
        ensure!(
            executable.is_file(),
            "{} has no `Main` module, so there is nothing to run",
            main.display()
        );

        let mut files = vec![(
            main.to_owned(),
            Path::new("src").join(main.file_name().unwrap_or_default()),
        )];
        for (object, relative) in files_under(&objects, |path| path.extension().is_some_and(|ending| ending == "hi")) {
            let candidates = ["hs", "lhs"].map(|ending| relative.with_extension(ending)).into_iter();
            let mut found = candidates.filter(|path| object != objects.join("Main.hi") && sources.join(path).is_file());
            files.extend(
                found
                    .next()
                    .map(|path| (sources.join(&path), Path::new("src").join(path))),
            );
        }
        files.extend(files_under(&objects, is_dump).map(|(dump, relative)| (dump, Path::new("dumps").join(relative))));
        Ok((executable, files))
    }

    fn with_cabal(&self, flags: &[&str], folder: &Path) -> anyhow::Result<Built> {
        let folder = std::path::absolute(folder)?;
        let cabal = |verb| {
            let mut cabal = Command::new("cabal");
            cabal
                .arg(verb)
                .arg("--builddir")
                .arg(&folder)
                .arg("--with-compiler")
                .arg(&self.ghc);
            let profiling = [
                "--enable-profiling",
                "--profiling-detail=all-functions",
                "--library-profiling-detail=all-functions",
            ];
            cabal.args(profiling.iter().filter(|_| self.is_profiled));
            cabal
                .args(flags.iter().map(|flag| format!("--ghc-option={flag}")))
                .arg(&self.target);
            cabal
        };
        compile(&mut cabal("build"))?;
        let listed = output_of(cabal("list-bin").arg("-v0"))?;
        let executable = PathBuf::from(listed.lines().last().unwrap_or_default());
        ensure!(executable.is_file(), "the target {} is not one executable", self.target);

        let plan: Plan = serde_json::from_slice(&fs::read(folder.join("cache/plan.json"))?)?;
        let mut files = Vec::new();
        for unit in plan.install_plan {
            let (Some("local"), Some(dist), Some(Location { path: Some(root) })) =
                (unit.style.as_deref(), &unit.dist_dir, &unit.pkg_src)
            else {
                continue;
            };
            if unit.bin_file.as_ref().is_none_or(|own| *own == executable) {
                let package = Path::new(&unit.pkg_name);
                let (dumps, below_build): (Vec<_>, Vec<_>) = files_under(&dist.join("build"), is_dump).unzip();
                for source in sources_referred_to(&dumps, root, |source| !is_of_another_run(root, source)) {
                    let in_run = package.join(source.strip_prefix(root)?);
                    files.push((source, in_run));
                }
                let in_run = below_build
                    .iter()
                    .map(|dump| Path::new("dumps").join(package).join(dump));
                files.extend(dumps.into_iter().zip(in_run));
            }
        }
        // A package at the project's root has the others inside it.
        files.sort_by_key(|(from, to)| (from.components().collect::<PathBuf>(), to.components().count()));
        files.dedup_by(|a, b| a.0 == b.0);
        Ok((executable, files))
    }
}

/// The part of cabal's `plan.json` that says where local packages are.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Plan {
    install_plan: Vec<Unit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Unit {
    pkg_name: String,
    style: Option<String>,
    pkg_src: Option<Location>,
    dist_dir: Option<PathBuf>,
    bin_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Location {
    path: Option<PathBuf>,
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "hs" || ending == "lhs")
}

fn is_dump(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["dump-simpl", "dump-stg", "dump-stg-final"]
            .iter()
            .any(|own| ending == *own)
    })
}

/// Whether a path below a package is in a hidden folder, a build folder or an earlier run.
fn is_of_another_run(root: &Path, source: &Path) -> bool {
    source
        .ancestors()
        .skip(1)
        .take_while(|&folder| folder != root)
        .any(|folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with('.')
                || name == "dist"
                || name.starts_with("dist-")
                || folder.join(super::execute::SUMMARY).exists()
        })
}

/// Each with its path below `root`, which is a folder that the compiler wrote.
fn files_under(root: &Path, is_wanted: fn(&Path) -> bool) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let files = WalkDir::new(root)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    files
        .filter(move |path| is_wanted(path) && path.is_file())
        .filter_map(move |path| Some((path.clone(), path.strip_prefix(root).ok()?.to_owned())))
}

fn not_started(command: &Command) -> String {
    format!(
        "cannot run `{}`; install it, with GHCup for one",
        command.get_program().display()
    )
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    announce(command);
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| not_started(command))?;
    ensure!(output.status.success(), "`{}` failed", command.get_program().display());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Passes on all that the compiler says.
fn compile(command: &mut Command) -> anyhow::Result<()> {
    announce(command);
    let mut child = command
        .stdout(io::stderr())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| not_started(command))?;
    let mut lacks_libraries = false;
    for line in child
        .stderr
        .take()
        .into_iter()
        .flat_map(|errors| BufReader::new(errors).split(b'\n'))
    {
        let line = String::from_utf8_lossy(&line?).into_owned();
        lacks_libraries |= line.contains("Perhaps you haven't installed the") && line.contains("profiling");
        writeln!(io::stderr(), "{line}")?;
    }
    match (child.wait()?.success(), lacks_libraries) {
        (true, _) => Ok(()),
        (false, false) => bail!("the build failed, with the errors above"),
        (false, true) => bail!(
            "the profiling libraries of the package named above are missing. On Debian and Ubuntu, install `ghc-prof` and \
             `libghc-PACKAGE-prof`; on Fedora, `ghc-prof` and `ghc-PACKAGE-prof`. GHCup's compilers come with their own. \
             From GHC 9.2, `--no-profiling` needs none"
        ),
    }
}
