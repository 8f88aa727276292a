//! The names of one tree. Every pass asks for names without their modules, so each is split once.

use std::ops::Index;

use index_vec::IndexVec;

use super::NameId;
use crate::names;

#[derive(Debug, Default)]
pub struct Spellings {
    text: String,
    bounds: IndexVec<NameId, Bounds>,
}

#[derive(Debug, Clone, Copy)]
struct Bounds {
    start: u32,
    after_module: u32,
    end: u32,
}

impl Spellings {
    pub fn push(&mut self, name: &str) -> NameId {
        let start = self.text.len() as u32;
        self.text.push_str(name);
        let end = self.text.len() as u32;
        self.bounds.push(Bounds {
            start,
            after_module: end - names::unqualified(name).len() as u32,
            end,
        })
    }

    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    #[inline]
    pub fn unqualified(&self, name: NameId) -> &str {
        let Bounds { after_module, end, .. } = self.bounds[name];
        &self.text[after_module as usize..end as usize]
    }

    pub fn is_constructor(&self, name: NameId) -> bool {
        names::is_bare_constructor(self.unqualified(name))
    }

    pub fn any_is_qualified(&self) -> bool {
        self.bounds
            .indices()
            .any(|name| names::qualifier(&self[name]).is_some())
    }

    pub fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.bounds.shrink_to_fit();
    }
}

impl Index<NameId> for Spellings {
    type Output = str;

    #[inline]
    fn index(&self, name: NameId) -> &str {
        let Bounds { start, end, .. } = self.bounds[name];
        &self.text[start as usize..end as usize]
    }
}
