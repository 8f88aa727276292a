//! Cabal's `plan.json`: what it builds, from where, and into where.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::component::Component;
use crate::error::{Error, IoContext, Result};

pub struct Plan {
    /// Such as `ghc-9.6.6`.
    pub compiler: String,
    pub units: Vec<Unit>,
}

/// One component of a package. Those of a package with a custom setup share an id and a folder.
pub struct Unit {
    id: String,
    pub package: String,
    /// `lib`, `lib:inner`, `exe:server` and so on.
    name: String,
    /// The sources of a package that is built in the build folder, and not installed in the store.
    pub root: Option<PathBuf>,
    /// Whether the package is one of the project's own.
    pub is_local: bool,
    pub output: Option<PathBuf>,
    pub executable: Option<PathBuf>,
    libraries: Vec<String>,
    tools: Vec<String>,
}

impl Unit {
    pub fn component(&self) -> Option<Component> {
        Component::parse(&self.package, &self.name)
    }

    fn is_library(&self) -> bool {
        self.name == "lib" || self.name.starts_with("lib:")
    }

    pub fn dump_folder(&self) -> Option<PathBuf> {
        let build = self.output.as_ref()?.join("build");
        if let Some(component) = self.component() {
            return Some(component.objects_in(&build));
        }
        match self.name.strip_prefix("lib:") {
            Some(sublibrary) => Some(build.join(sublibrary)),
            None => Some(build),
        }
    }
}

impl Plan {
    pub fn read(build_folder: &Path) -> Result<Self> {
        let path = build_folder.join("cache/plan.json");
        let text = fs::read(&path).or_cannot("read", &path)?;
        let file: PlanFile = serde_json::from_slice(&text).map_err(|cause| Error::Unintelligible {
            what: "cabal's plan.json",
            found: cause.to_string(),
        })?;
        let units = file
            .install_plan
            .iter()
            .flat_map(|entry| entry.units(build_folder))
            .collect();
        Ok(Self {
            compiler: file.compiler_id,
            units,
        })
    }

    /// Those of the project's own packages.
    pub fn components(&self) -> Vec<Component> {
        self.units
            .iter()
            .filter(|unit| unit.is_local)
            .filter_map(Unit::component)
            .collect()
    }

    pub fn unit_of(&self, component: &Component) -> Option<&Unit> {
        self.units
            .iter()
            .find(|unit| unit.is_local && unit.component().as_ref() == Some(component))
    }

    /// The unit itself, and then every library that is linked into it.
    pub fn linked_into<'a>(&'a self, program: &'a Unit) -> Vec<&'a Unit> {
        let mut linked = vec![program];
        let mut seen = HashSet::new();
        let mut pending: Vec<&String> = program.libraries.iter().collect();
        // A package with a custom setup does not list itself.
        pending.push(&program.id);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            for library in self.units.iter().filter(|unit| unit.id == *id && unit.is_library()) {
                linked.push(library);
                pending.extend(&library.libraries);
            }
        }
        linked
    }

    /// The folders of its `build-tool-depends`.
    pub fn tool_folders(&self, program: &Unit) -> Vec<PathBuf> {
        let tools = self.units.iter().filter(|unit| program.tools.contains(&unit.id));
        let folders = tools.filter_map(|tool| tool.executable.as_ref()?.parent());
        folders.map(Path::to_owned).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PlanFile {
    compiler_id: String,
    install_plan: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Entry {
    id: String,
    pkg_name: String,
    pkg_version: String,
    style: Option<String>,
    pkg_src: Option<Location>,
    dist_dir: Option<PathBuf>,
    /// An entry is either one component, with its details here, or a package with `components`.
    component_name: Option<String>,
    #[serde(flatten)]
    details: Details,
    #[serde(default)]
    components: BTreeMap<String, Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Details {
    #[serde(default)]
    depends: Vec<String>,
    #[serde(default)]
    exe_depends: Vec<String>,
    bin_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Location {
    path: Option<PathBuf>,
}

impl Entry {
    fn units(&self, build_folder: &Path) -> Vec<Unit> {
        if let Some(name) = &self.component_name {
            return vec![self.unit(name, &self.details, build_folder)];
        }
        self.components
            .iter()
            .map(|(name, details)| self.unit(name, details, build_folder))
            .collect()
    }

    fn unit(&self, name: &str, details: &Details, build_folder: &Path) -> Unit {
        Unit {
            id: self.id.clone(),
            package: self.pkg_name.clone(),
            name: name.to_owned(),
            root: self.root(build_folder),
            is_local: self.style.as_deref() == Some("local"),
            output: self.dist_dir.clone(),
            executable: details.bin_file.clone(),
            libraries: details.depends.clone(),
            tools: details.exe_depends.clone(),
        }
    }

    fn root(&self, build_folder: &Path) -> Option<PathBuf> {
        if !matches!(self.style.as_deref(), Some("local" | "inplace")) {
            return None;
        }
        let given = self.pkg_src.as_ref().and_then(|location| location.path.clone());
        let unpacked = build_folder
            .join("src")
            .join(format!("{}-{}", self.pkg_name, self.pkg_version));
        given.into_iter().chain([unpacked]).find(|folder| folder.is_dir())
    }
}
