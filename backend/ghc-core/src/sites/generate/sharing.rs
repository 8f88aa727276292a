//! Reuses a constructor that already exists with the same fields, as `GHC.Stg.CSE` does.

use super::*;

/// A constructor with its fields. Equal literals have equal text, not equal ids.
pub type Built<'a> = (Constructor, Vec<Result<Atom, &'a str>>);

impl<'dump> Generator<'_, 'dump> {
    fn key(&self, constructor: Constructor, fields: &[Atom]) -> Built<'dump> {
        let field = |&atom: &Atom| {
            let atom = self.resolved(atom);
            self.literal_text(atom)
                .map_or(Ok(self.scrutinised.get(&atom).copied().unwrap_or(atom)), Err)
        };
        (constructor, fields.iter().map(field).collect())
    }

    /// GHC shares no constructor into a closure, which would then have to capture it.
    pub(super) fn without_sharing(&mut self, inside: impl FnOnce(&mut Self)) {
        let outside = std::mem::take(&mut self.built);
        inside(self);
        self.built = outside;
    }

    pub(super) fn existing(&self, constructor: Constructor, fields: &[Atom]) -> Option<Atom> {
        let shares = self.dump.language == Language::Core && self.dump.dialect.newest >= 802;
        shares.then(|| self.built.get(&self.key(constructor, fields)).copied())?
    }

    pub(super) fn remember(&mut self, constructor: Constructor, fields: &[Atom], variable: Atom) {
        if !fields.is_empty() {
            let key = self.key(constructor, fields);
            let displaced = self.built.insert(key.clone(), variable);
            self.built_log.push((key, displaced));
        }
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        for (key, displaced) in self.built_log.drain(mark..).rev() {
            match displaced {
                Some(variable) => self.built.insert(key, variable),
                None => self.built.remove(&key),
            };
        }
    }
}
