//! Finds the allocation sites of a module by replaying what GHC does after it prints Core.
//!
//! 1. [`reps`] infers how each variable is represented.
//! 2. [`callees`] gathers arities and strictness, with [`strictness`] where the dump omits them.
//! 3. [`prepare`] names every argument, as CorePrep does.
//! 4. [`generate`] shares equal constructors, finds free variables and lays out each object.
//!
//! STG takes the same path, and [`align`] then puts its sites on the Core's expressions.

pub(crate) mod align;
pub(crate) mod callees;
mod code;
pub(crate) mod generate;
mod prepare;
pub(crate) mod reps;
mod strictness;

use std::borrow::Cow;

use crate::layout::{Field, Shape};
use crate::names;
use crate::syntax::{BinderId, BindingId, ExprId, NameId, Span, Tree};

index_vec::define_index_type! {
    /// A site within one module.
    pub struct LocalSiteId = u32;
}

index_vec::define_index_type! {
    /// A region within one module.
    pub struct LocalRegionId = u32;
}

/// An expression that makes one heap object each time it is evaluated.
#[derive(Debug, Clone)]
pub struct Site {
    pub binding: BindingId,
    pub expr: ExprId,
    /// The region that pays for the object. A closure's body may lie in another.
    pub region: LocalRegionId,
    /// The closure whose body this site is in.
    pub within: Option<LocalSiteId>,
    pub shape: Shape,
    pub constructor: Option<Constructor>,
    /// A closure's free variables, or a constructor's fields.
    pub captures: Box<[Capture]>,
    pub cause: Cause,
    pub doubt: Option<Doubt>,
    /// The same site in the STG beside this Core. Shape and captures are then taken from there.
    pub stg: Option<StgSite>,
}

#[derive(Debug, Clone, Copy)]
pub struct StgSite {
    pub binding: BindingId,
    pub expr: ExprId,
    pub binder: Option<BinderId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capture {
    /// `None` for a value that has no name in the dump.
    pub binder: Option<BinderId>,
    pub field: Field,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constructor {
    Named(NameId),
    Tuple(u32),
    /// What an `Integer` literal stands for, up to GHC 9.2.
    SmallInteger {
        since_bignum: bool,
    },
}

impl Constructor {
    /// Without its module.
    pub fn name(self, tree: &Tree) -> Cow<'_, str> {
        match self {
            Self::Named(name) => tree.unqualified(name).into(),
            Self::Tuple(size) => names::tuple_constructor(size as usize).into(),
            Self::SmallInteger { since_bignum } => if since_bignum { "IS" } else { "S#" }.into(),
        }
    }
}

/// The place in the program that calls for an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Let(BinderId),
    /// An argument of a call, or a field of a constructor or tuple, counted from 0 without types.
    Argument {
        call: ExprId,
        index: u32,
    },
    /// The value of a function, a thunk or a branch.
    Result,
    /// Only the STG shows it, so it is marked on the expression around it.
    Unplaced,
}

/// The guess that a site rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// Nothing says whether the function that it is passed to is strict.
    UnknownCallee,
    /// Strictness had to be inferred, because IdInfo is suppressed.
    SuppressedInfo,
    /// Nothing says how a captured variable is represented; it is taken to be a pointer.
    UnknownRepresentation,
}

/// The part of a binding whose costs all go to the same cost centre.
#[derive(Debug, Clone)]
pub struct Region {
    pub binding: BindingId,
    pub scope: Scope,
    /// The functions that it calls or passes on, which run at its expense unless they have a centre.
    pub references: Vec<Reference>,
    /// Whether it calls a parameter or a field, which could be any function.
    pub calls_unknown: bool,
}

impl Region {
    fn new(binding: BindingId, scope: Scope) -> Self {
        Self {
            binding,
            scope,
            references: Vec::new(),
            calls_unknown: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Function code outside any centre, which is charged to whoever calls it.
    Caller,
    /// The one-time evaluation of a top-level value.
    Caf,
    /// The body of a lambda that `outer` passes to `callee`. It runs under the centre of whoever
    /// calls it, as long as that lies below the centre that made it.
    Passed { outer: LocalRegionId, callee: Reference },
    /// Under `scc<label>`, which itself lies in `outer`. A centre that only counts has no costs here.
    Centre { label: Span, outer: LocalRegionId },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    Own(BindingId),
    Import(NameId),
}
