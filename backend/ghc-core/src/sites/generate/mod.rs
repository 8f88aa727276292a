//! Does to prepared code what GHC's STG passes and code generator will do, and notes each object.
//!
//! One walk shares constructors that already exist, gathers each closure's free
//! variables, and follows which cost centre is current.

mod objects;
mod sharing;

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use index_vec::{IndexVec, index_vec};

use self::sharing::Built;
use super::callees::Callees;
use super::code::{Atom, Branch, Code, CodeId, Codes, Object, Statement};
use super::prepare::prepare;
use super::reps::{Reps, literal_rep};
use super::*;
use crate::dump::Dump;
use crate::layout::{Payload, Rep};
use crate::syntax::{BinderKind, Expr, Language, Pattern, deeper};

#[derive(Debug, Default)]
pub struct Generated {
    /// Those of one binding are adjacent, in both tables.
    pub sites: IndexVec<LocalSiteId, Site>,
    pub regions: IndexVec<LocalRegionId, Region>,
    pub fingerprints: IndexVec<LocalSiteId, Fingerprint>,
}

/// Traits of a site that survive the translation from Core to STG.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fingerprint {
    /// The branches that lead to it.
    pub path: u64,
    /// The top-level and imported names inside it.
    pub mentions: u64,
}

pub fn generate(callees: &Callees, reps: &Reps, version: u16) -> Generated {
    let dump = callees.dump;
    let mut out = Generated::default();
    let mut depths = index_vec![0; dump.tree.binders.len()];
    for binding in dump.tree.bindings.indices() {
        let name = dump.tree.unqualified_binding_name(binding);
        let caller = out.regions.push(Region::new(binding, Scope::Caller));
        // STG lists a worker for each constructor, which only unsaturated uses reach.
        if names::is_bare_constructor(name) || names::is_type_metadata(name) {
            continue;
        }
        let prepared = prepare(callees, reps, version, binding);
        let mut generator = Generator {
            dump,
            callees,
            reps,
            codes: &prepared.codes,
            out: &mut out,
            binding,
            caller,
            place: Place {
                region: caller,
                within: None,
                path: 0,
                depth: 0,
            },
            depths: &mut depths,
            temporary_depths: HashMap::default(),
            free: Vec::new(),
            mentions: 0,
            same: HashMap::default(),
            scrutinised: HashMap::default(),
            built: HashMap::default(),
            built_log: Vec::new(),
            centres: HashMap::default(),
        };
        prepared
            .statics
            .iter()
            .for_each(|object| generator.static_object(object));
        for region in &mut out.regions.raw[caller.index()..] {
            region.references.sort_unstable();
            region.references.dedup();
        }
    }
    out
}

#[derive(Clone, Copy)]
struct Place {
    region: LocalRegionId,
    within: Option<LocalSiteId>,
    path: u64,
    /// How many closures lie around it. A variable of depth 0 is static, and never captured.
    depth: u32,
}

struct Generator<'a, 'dump> {
    dump: &'dump Dump,
    callees: &'a Callees<'dump>,
    reps: &'a Reps,
    codes: &'a Codes,
    out: &'a mut Generated,
    binding: BindingId,
    caller: LocalRegionId,
    place: Place,
    depths: &'a mut IndexVec<BinderId, u32>,
    temporary_depths: HashMap<Atom, u32>,
    /// The free variables met so far in each open closure, innermost last.
    free: Vec<Atom>,
    mentions: u64,
    /// Variables that stand for a constructor which already existed.
    same: HashMap<Atom, Atom>,
    /// For `case x of y`, `y` to `x`.
    scrutinised: HashMap<Atom, Atom>,
    built: HashMap<Built<'dump>, Atom>,
    built_log: Vec<(Built<'dump>, Option<Atom>)>,
    centres: HashMap<(LocalRegionId, &'dump str), LocalRegionId>,
}

impl<'dump> Generator<'_, 'dump> {
    fn static_object(&mut self, object: &Object) {
        let is_evaluated_once = match self.codes[object.value] {
            Code::Function { .. } | Code::Construct { .. } => false,
            Code::Call { ref arguments, .. } => !arguments.is_empty(),
            _ => true,
        };
        self.place = Place {
            region: self.caller,
            within: None,
            path: 0,
            depth: 1,
        };
        if is_evaluated_once {
            self.place.region = self.out.regions.push(Region::new(self.binding, Scope::Caf));
        }
        match &self.codes[object.value] {
            Code::Construct { fields, missing: 0, .. } => fields.iter().for_each(|&field| self.pass(field)),
            _ => self.closure_body(object.value),
        }
    }

    fn define(&mut self, variable: Atom) {
        match variable {
            Atom::Local(binder) => self.depths[binder] = self.place.depth,
            _ => drop(self.temporary_depths.insert(variable, self.place.depth)),
        }
    }

    fn depth(&self, variable: Atom) -> u32 {
        match variable {
            Atom::Local(binder) => self.depths[binder],
            _ => self.temporary_depths.get(&variable).copied().unwrap_or(0),
        }
    }

    fn resolved(&self, atom: Atom) -> Atom {
        self.same.get(&atom).copied().unwrap_or(atom)
    }

    fn mention(&mut self, atom: Atom) {
        let name = match self.resolved(atom) {
            Atom::Top(binding) => self.dump.bare_binding_name(binding),
            Atom::Import(name) => self.dump.tree.unqualified(name),
            variable => {
                if (1..self.place.depth).contains(&self.depth(variable)) {
                    self.free.push(variable);
                }
                return;
            }
        };
        if !name.ends_with('#') && !name.starts_with("(#") {
            self.mentions = self.mentions.wrapping_add(hash(name));
        }
    }

    fn refer(&mut self, atom: Atom, region: LocalRegionId) {
        let reference = self.reference(atom);
        self.out.regions[region].references.extend(reference);
    }

    fn reference(&self, atom: Atom) -> Option<Reference> {
        match atom {
            Atom::Top(binding) => Some(Reference::Own(binding)),
            Atom::Import(name) if !self.dump.tree.is_constructor(name) => Some(Reference::Import(name)),
            _ => None,
        }
    }

    /// The region of code that runs later, when it is called. A top-level value may be a function,
    /// and then its callers pay.
    fn deferred_region(&self) -> LocalRegionId {
        if self.out.regions[self.place.region].scope == Scope::Caf {
            self.caller
        } else {
            self.place.region
        }
    }

    /// Uses an atom without calling it.
    fn pass(&mut self, atom: Atom) {
        self.mention(atom);
        let is_function = match atom {
            Atom::Import(name) => self.callees.may_run_code(name),
            _ => true,
        };
        if is_function {
            self.refer(atom, self.deferred_region());
        }
    }

    fn run(&mut self, code: CodeId) {
        let (place, built) = (self.place, self.built_log.len());
        deeper(|| self.run_in_scope(code));
        self.place = place;
        self.forget_since(built);
    }

    fn run_in_scope(&mut self, code: CodeId) {
        match &self.codes[code] {
            Code::Call { callee, arguments, .. } if arguments.is_empty() => self.pass(*callee),
            Code::Call {
                callee,
                arguments,
                missing,
                at,
            } => {
                self.mention(*callee);
                self.out.regions[self.place.region].calls_unknown |= match *callee {
                    Atom::Local(binder) => self.dump.tree.value_of(binder).is_none(),
                    callee => matches!(callee, Atom::Temporary(_)),
                };
                self.refer(
                    *callee,
                    if *missing > 0 {
                        self.deferred_region()
                    } else {
                        self.place.region
                    },
                );
                arguments.iter().for_each(|&argument| self.pass(argument));
                if *missing > 0 {
                    self.partial_application(arguments, *at);
                }
            }
            Code::Construct {
                fields,
                missing: 1..,
                at,
                ..
            } => {
                fields.iter().for_each(|&field| self.pass(field));
                self.partial_application(fields, *at);
            }
            Code::Construct {
                constructor,
                fields,
                at,
                ..
            } => match self.existing(*constructor, fields) {
                Some(existing) => self.mention(existing),
                None => self.construct(*constructor, fields, *at, Cause::Result),
            },
            Code::Primitive { name, arguments, at } => {
                arguments.iter().for_each(|&argument| self.pass(argument));
                let length = arguments
                    .first()
                    .and_then(|&first| self.literal_text(first)?.trim_end_matches('#').parse().ok());
                if let Some(shape) = name.and_then(|name| Shape::of_primop(self.dump.tree.unqualified(name), length)) {
                    self.add_site(*at, shape, Cause::Result);
                }
            }
            Code::Function { .. } | Code::Thunk { .. } => self.closure_body(code),
            Code::Block { statements, result } => {
                statements.iter().for_each(|statement| self.statement(statement));
                self.run(*result);
            }
            Code::Case {
                scrutinee,
                binder,
                branches,
                at,
            } => self.case(*scrutinee, *binder, branches, *at),
            Code::Tick { tick, body } => {
                self.enter_centre(*tick);
                self.run(*body);
            }
        }
    }

    fn enter_centre(&mut self, tick: ExprId) {
        let Expr::Tick { kind, label, .. } = self.dump.tree[tick] else {
            return;
        };
        if kind.is_cost_centre() {
            let outer = self.place.region;
            let new = || {
                self.out
                    .regions
                    .push(Region::new(self.binding, Scope::Centre { label, outer }))
            };
            let region = *self.centres.entry((outer, self.dump.slice(label))).or_insert_with(new);
            if kind.scopes() {
                self.place.region = region;
            }
        }
    }

    fn case(&mut self, scrutinee: CodeId, binder: Atom, branches: &[Branch], at: ExprId) {
        self.run(scrutinee);
        self.define(binder);
        if let Code::Call {
            callee, ref arguments, ..
        } = self.codes[scrutinee]
            && arguments.is_empty()
        {
            self.scrutinised.insert(binder, self.resolved(callee));
        }
        let (path, built) = (self.place.path, self.built_log.len());
        let Expr::Case { alts, .. } = self.dump.tree[at] else {
            return;
        };
        for (branch, alt) in branches.iter().zip(&self.dump.tree[alts]) {
            let fields: Vec<Atom> = branch.fields.iter().map(|&field| Atom::Local(field)).collect();
            fields.iter().for_each(|&field| self.define(field));
            if let Some(constructor) = branch.constructor {
                self.remember(constructor, &fields, binder);
            }
            if branches.len() > 1 {
                let label = match alt.pattern {
                    Pattern::Constructor(name) => self.dump.tree.unqualified(name),
                    Pattern::Literal(span) => self.dump.slice(span),
                    Pattern::Default | Pattern::Tuple { .. } => "",
                };
                self.place.path = hash((path, label));
            }
            self.run(branch.body);
            self.forget_since(built);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Evaluate { variable, code } => {
                self.run(*code);
                self.define(*variable);
            }
            Statement::Labels(labels) => {
                for (_, code) in labels {
                    if let Code::Function { params, body, .. } = &self.codes[*code] {
                        params.iter().for_each(|&param| self.define(Atom::Local(param)));
                        self.without_sharing(|generator| generator.run(*body));
                    }
                }
            }
            Statement::Allocate(objects) => {
                objects.iter().for_each(|object| self.define(object.variable));
                objects.iter().for_each(|object| self.allocate(object));
            }
        }
    }

    fn closure_body(&mut self, code: CodeId) {
        match &self.codes[code] {
            Code::Function { params, body, .. } => {
                params.iter().for_each(|&param| self.define(Atom::Local(param)));
                self.place.region = self.deferred_region();
                self.run(*body);
            }
            Code::Thunk { body } => self.run(*body),
            _ => self.run(code),
        }
    }

    fn literal_text(&self, atom: Atom) -> Option<&'dump str> {
        if let Atom::Literal(expr) = atom {
            Some(self.dump.slice(self.dump.tree.span(expr)))
        } else {
            None
        }
    }
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}
