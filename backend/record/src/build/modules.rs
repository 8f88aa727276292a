//! Finds the modules of a build, by their dumps.
//!
//! GHC puts a dump at its source's path, as it was given, under the folder for dumps. So the path of
//! a dump says exactly which file was compiled, and a dump whose source is gone is stale.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use thunkscope_formats::BuildKind;
use walkdir::{DirEntry, WalkDir};

use super::paths::{downward, normalised, relative, steps_up};

const CORE_DUMP: &str = "dump-simpl";
const STG_DUMPS: [&str; 2] = ["dump-stg-final", "dump-stg"];
const SOURCE_EXTENSIONS: [&str; 2] = ["hs", "lhs"];
/// The parts of a way's name, such as `thr_p`, which a dump's name has from GHC 9.6.
const WAYS: [&str; 5] = ["p", "thr", "debug", "dyn", "l"];

pub struct Module {
    /// Its source's path in a run. It is relative, and never goes up.
    pub name: PathBuf,
    /// There is none for a generated module whose origin is not known.
    pub source: Option<PathBuf>,
    /// Whether the source is reached through a link that leaves the project.
    pub leads_outside: bool,
    pub dumps: Vec<PathBuf>,
}

/// What GHC compiled from one package, or from one file and its imports. Paths are absolute.
pub struct Compilation<'a> {
    /// What the names of its modules start with.
    pub prefix: &'a str,
    /// Where GHC ran.
    pub root: &'a Path,
    /// Where the names of its modules are counted from.
    pub sources: &'a Path,
    /// The folder for dumps, of each component that is part of the program.
    pub dump_folders: Vec<PathBuf>,
    /// Holds all of its dumps, including those of sources above the root, and perhaps others.
    pub output: &'a Path,
}

/// Of two compilations of one file, the earlier in the list is taken.
pub fn find(compilations: &[Compilation], kind: BuildKind, project: &Path) -> Vec<Module> {
    let mut modules = BTreeMap::new();
    for compilation in compilations {
        for dump in core_dumps(compilation.output, kind) {
            if let Some(module) = compilation.module_of(&dump, project) {
                modules.entry(module.name.clone()).or_insert(module);
            }
        }
    }
    modules.into_values().collect()
}

/// Those of this kind of build. A dynamic way is mostly built for Template Haskell, and comes last.
fn core_dumps(output: &Path, kind: BuildKind) -> Vec<PathBuf> {
    let paths = WalkDir::new(output)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(DirEntry::into_path);
    let mut dumps: Vec<PathBuf> = paths
        .filter(|path| path.extension().is_some_and(|own| own == CORE_DUMP))
        .collect();
    let is_profiled = kind != BuildKind::Ordinary;
    dumps.sort_by_cached_key(|dump| {
        let way = way_of(dump);
        (way.contains(&"p") != is_profiled, way.contains(&"dyn"))
    });
    dumps
}

/// Empty where the dump's name has none.
fn way_of(dump: &Path) -> Vec<&str> {
    let stem = Path::new(dump.file_stem().unwrap_or_default());
    let Some(name) = stem.extension().and_then(|name| name.to_str()) else {
        return Vec::new();
    };
    let parts: Vec<&str> = name.split('_').collect();
    if parts.iter().all(|part| WAYS.contains(part)) {
        parts
    } else {
        Vec::new()
    }
}

/// The dump's path without its extension and its way.
fn stem_of(dump: &Path) -> PathBuf {
    let stem = dump.with_extension("");
    if way_of(dump).is_empty() {
        stem
    } else {
        stem.with_extension("")
    }
}

fn source_with_stem(stem: &Path) -> Option<PathBuf> {
    let candidates = SOURCE_EXTENSIONS.map(|extension| stem.with_added_extension(extension));
    candidates.into_iter().find(|path| path.is_file())
}

impl Compilation<'_> {
    fn module_of(&self, dump: &Path, project: &Path) -> Option<Module> {
        let compiled = self.compiled_file(&stem_of(dump))?;
        let (name, source) = if compiled.starts_with(self.output) {
            let below_dump_folder = self.place_of_generated(&compiled)?;
            match self.origin_of(&compiled) {
                Some(origin) => (relative(self.sources, &origin), Some(origin)),
                None => (below_dump_folder, None),
            }
        } else {
            (relative(self.sources, &compiled), Some(compiled))
        };
        let mut dumps = vec![dump.to_owned()];
        let stg_dumps = STG_DUMPS.map(|extension| dump.with_extension(extension));
        dumps.extend(stg_dumps.into_iter().find(|path| path.is_file()));
        Some(Module {
            name: Path::new(self.prefix).join(downward(&name)),
            leads_outside: source
                .as_ref()
                .is_some_and(|source| self.leads_outside(source, project)),
            source,
            dumps,
        })
    }

    fn compiled_file(&self, stem: &Path) -> Option<PathBuf> {
        let mut as_given: Vec<PathBuf> = self.dump_folders.iter().map(|folder| relative(folder, stem)).collect();
        as_given.sort_by_key(|path| steps_up(path));
        let under_root = as_given
            .iter()
            .find_map(|path| source_with_stem(&normalised(&self.root.join(path))));
        // A source that was given by its absolute path has its dump beside it.
        under_root.or_else(|| source_with_stem(stem))
    }

    /// The place of a preprocessor's output in its component. Cabal's own modules, such as `Paths_`,
    /// and those of other components have none.
    fn place_of_generated(&self, generated: &Path) -> Option<PathBuf> {
        let is_apart = |folder: &str| folder == "autogen" || folder.ends_with("-tmp");
        let mut places = self
            .dump_folders
            .iter()
            .filter_map(|folder| generated.strip_prefix(folder).ok());
        let place = places.find(|place| !place.iter().any(|folder| is_apart(&folder.to_string_lossy())))?;
        Some(place.to_owned())
    }

    /// The file that hsc2hs, alex or happy made it from, which its `LINE` pragmas name.
    fn origin_of(&self, generated: &Path) -> Option<PathBuf> {
        let bytes = fs::read(generated).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let pragmas = text.lines().filter(|line| line.starts_with("{-# LINE "));
        let named = pragmas.filter_map(|pragma| pragma.split('"').nth(1));
        let mut paths = named.map(|path| normalised(&self.root.join(path)));
        paths.find(|path| path.file_stem() == generated.file_stem() && !path.starts_with(self.output) && path.is_file())
    }

    fn leads_outside(&self, source: &Path, project: &Path) -> bool {
        let Ok(real) = source.canonicalize() else {
            return true;
        };
        let is_inside = [project, self.root, self.sources]
            .iter()
            .any(|folder| real.starts_with(folder));
        !is_inside && source.ancestors().any(Path::is_symlink)
    }
}
