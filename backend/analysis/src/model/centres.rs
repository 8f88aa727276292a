//! The cost centres of all a run's profiles, each listed once.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::OnceLock;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use thunkscope_formats::{Centre, SourceSpan};

index_vec::define_index_type! {
    /// A cost centre, the same in all of a run's profiles.
    pub struct CentreId = u32;
}

/// A cost centre, or just its name where no profile tells more.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CentreRef {
    Known(CentreId),
    Named(String),
}

#[derive(Debug, Default)]
pub struct Centres {
    list: IndexSet<Centre, RandomState>,
    namesakes: OnceLock<HashMap<CentreId, Namesakes>>,
}

/// Where the other centres of one module and name are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Namesakes {
    InSameFile,
    InOtherFiles,
}

impl Index<CentreId> for Centres {
    type Output = Centre;

    fn index(&self, id: CentreId) -> &Centre {
        &self.list[id.index()]
    }
}

impl Centres {
    pub(super) fn add(&mut self, centre: &Centre) -> CentreId {
        let known = self.list.get_index_of(centre);
        CentreId::new(known.unwrap_or_else(|| self.list.insert_full(centre.clone()).0))
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn ids(&self) -> impl Iterator<Item = CentreId> + Clone + use<> {
        (0..self.len()).map(CentreId::new)
    }

    pub fn iter(&self) -> impl Iterator<Item = (CentreId, &Centre)> + Clone {
        self.ids().zip(&self.list)
    }

    pub fn named(&self, module: &str, name: &str) -> impl Iterator<Item = CentreId> {
        let named = self
            .iter()
            .filter(move |(_, centre)| centre.name == name && centre.module == module);
        named.map(|(id, _)| id)
    }

    pub fn span(&self, id: CentreId) -> Option<SourceSpan<'_>> {
        SourceSpan::parse(&self[id].source)
    }

    /// What people are shown. A lambda, or a centre whose name says too little, has its line: `eval.\:37`.
    pub fn title(&self, id: CentreId) -> Cow<'_, str> {
        let centre = &self[id];
        if (centre.name.ends_with('\\') || self.has_namesake(id))
            && let Some(span) = self.span(id)
        {
            return format!("{}:{}", centre.name, span.start.0).into();
        }
        match centre.label_parts() {
            ["", "", name] => name.into(),
            parts => parts.concat().into(),
        }
    }

    pub fn title_of(&self, centre: &CentreRef) -> String {
        match centre {
            CentreRef::Known(id) => self.title(*id).into_owned(),
            CentreRef::Named(name) => name.clone(),
        }
    }

    /// Whether another centre has the same module and name.
    pub fn has_namesake(&self, id: CentreId) -> bool {
        self.namesakes().contains_key(&id)
    }

    /// As happens where two packages each have a module of that name.
    pub(super) fn has_namesake_in_another_file(&self, id: CentreId) -> bool {
        self.namesakes().get(&id) == Some(&Namesakes::InOtherFiles)
    }

    fn namesakes(&self) -> &HashMap<CentreId, Namesakes> {
        self.namesakes.get_or_init(|| {
            let mut by_name: HashMap<(&str, &str), Vec<CentreId>> = HashMap::default();
            for (id, centre) in self.iter() {
                by_name.entry((&centre.module, &centre.name)).or_default().push(id);
            }
            let mut namesakes = HashMap::default();
            for group in by_name.into_values().filter(|group| group.len() > 1) {
                let mut paths = group.iter().filter_map(|&id| Some(self.span(id)?.path));
                let first_path = paths.next();
                let place = if paths.all(|path| Some(path) == first_path) {
                    Namesakes::InSameFile
                } else {
                    Namesakes::InOtherFiles
                };
                namesakes.extend(group.into_iter().map(|id| (id, place)));
            }
            namesakes
        })
    }
}
