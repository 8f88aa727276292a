//! Does to a binding what GHC's CorePrep pass will do (`GHC.CoreToStg.Prep`).
//!
//! Each compound argument gets a name. Whether that name is then a thunk, a value, or evaluated on
//! the spot is what makes allocation invisible in Core. Bindings *float* outwards as far as is safe:
//! out of values and strict contexts, but never through a cost centre or into the open from a thunk.
//! STG is already in this form, so it passes through unchanged.

use foldhash::HashMap;

use super::callees::{Callee, Callees, is_superclass_selector};
use super::code::{Atom, Branch, Code, CodeId, Codes, Object, Statement};
use super::reps::{Reps, literal_rep};
use super::{Cause, Constructor, Doubt};
use crate::facts::Role;
use crate::layout::Rep;
use crate::names;
use crate::syntax::{Bind, BinderId, BinderKind, BindingId, Expr, ExprId, Language, NameId, Pattern, Tree, deeper};

/// A top-level binding, after the static objects that floated out of it.
pub struct Prepared {
    pub codes: Codes,
    pub statics: Vec<Object>,
}

pub fn prepare(callees: &Callees, reps: &Reps, version: u16, binding: BindingId) -> Prepared {
    let tree = &callees.dump.tree;
    let mut prep = Prep {
        tree,
        callees,
        reps,
        version,
        binding,
        codes: Codes::new(),
        floats: Vec::new(),
        aliases: HashMap::default(),
    };
    let (binder, at) = (tree.bindings[binding].binder, tree.bindings[binding].value);
    let mut value = prep.value(at);
    if prep.freedom_since(0) != Freedom::Anywhere {
        value = prep.enclose(0, value);
    }
    let value = prep.with_arity(value, callees.of_binder(binder).arity, at);
    let floated = prep.floats.drain(..).flat_map(|float| match float.statement {
        Statement::Allocate(objects) => objects,
        Statement::Evaluate { variable, code } => {
            vec![Object { variable, value: code, at, cause: Cause::Result, doubt: None }]
        }
        Statement::Labels(_) => Vec::new(),
    });
    let own = Object { variable: Atom::Top(binding), value, at, cause: Cause::Let(binder), doubt: None };
    Prepared { statics: floated.chain([own]).collect(), codes: prep.codes }
}

/// How far a statement may move outwards.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Freedom {
    Anywhere,
    /// Cheap and sure to succeed, so it may run early, though not at top level.
    OutOfValues,
    StrictContextsOnly,
}

struct Float {
    statement: Statement,
    /// How many floats up to this one have each of the two lesser freedoms, so that asking about
    /// a run of them takes no scan.
    restricted: [u32; 2],
}

/// Why an expression is being given a name.
#[derive(Clone, Copy)]
struct Naming {
    variable: Atom,
    strict: bool,
    /// `None` to take the arity that the expression turns out to have.
    arity: Option<usize>,
    cause: Cause,
    doubt: Option<Doubt>,
}

struct Prep<'a> {
    tree: &'a Tree,
    callees: &'a Callees<'a>,
    reps: &'a Reps,
    version: u16,
    binding: BindingId,
    codes: Codes,
    /// Statements on their way out, innermost last.
    floats: Vec<Float>,
    aliases: HashMap<BinderId, Atom>,
}

impl Prep<'_> {
    fn float(&mut self, statement: Statement, freedom: Freedom) {
        let mut restricted = self.floats.last().map_or([0; 2], |last| last.restricted);
        if let Some(index) = (freedom as usize).checked_sub(1) {
            restricted[index] += 1;
        }
        self.floats.push(Float { statement, restricted });
    }

    fn freedom_since(&self, mark: usize) -> Freedom {
        let counts = |end: usize| self.floats[..end].last().map_or([0; 2], |last| last.restricted);
        match (counts(mark), counts(self.floats.len())) {
            (before, after) if before[1] < after[1] => Freedom::StrictContextsOnly,
            (before, after) if before[0] < after[0] => Freedom::OutOfValues,
            _ => Freedom::Anywhere,
        }
    }

    /// Stops the floats since `mark` around `code`.
    fn enclose(&mut self, mark: usize, code: CodeId) -> CodeId {
        let result = self.named_if_function(code);
        if self.floats.len() == mark {
            return result;
        }
        let statements = self.floats.drain(mark..).map(|float| float.statement).collect();
        self.codes.push(Code::Block { statements, result })
    }

    /// An expression that nothing floats out of.
    fn closed(&mut self, expr: ExprId) -> CodeId {
        let mark = self.floats.len();
        let code = self.value(expr);
        self.enclose(mark, code)
    }

    /// A function can only be returned once it is on the heap.
    fn named_if_function(&mut self, code: CodeId) -> CodeId {
        let Code::Function { at, .. } = self.codes[code] else { return code };
        let variable = Atom::Temporary(at);
        self.float(
            Statement::Allocate(vec![Object { variable, value: code, at, cause: Cause::Result, doubt: None }]),
            Freedom::Anywhere,
        );
        self.atom_code(variable, at)
    }

    fn atom_code(&mut self, callee: Atom, at: ExprId) -> CodeId {
        self.codes.push(Code::Call { callee, arguments: Vec::new(), missing: 0, at })
    }

    fn value(&mut self, expr: ExprId) -> CodeId {
        deeper(|| self.erased_value(self.tree.erased(expr)))
    }

    fn erased_value(&mut self, at: ExprId) -> CodeId {
        let tree = self.tree;
        let code = match tree[at] {
            Expr::Var { .. } | Expr::App { .. } | Expr::Foreign => return self.application(at),
            Expr::Type | Expr::Coercion => return self.atom_code(Atom::Void, at),
            Expr::Cast { body, .. } => return self.value(body),
            Expr::Literal if literal_rep(self.callees.dump, at) == Rep::Lifted => {
                let constructor = Constructor::SmallInteger { since_bignum: self.version >= 900 };
                Code::Construct { constructor, fields: vec![Atom::Literal(at)], missing: 0, at }
            }
            Expr::Literal => return self.atom_code(Atom::Literal(at), at),
            Expr::Tuple { unboxed, items } => {
                let fields = self.arguments(at, Callee::default(), &tree[items]);
                match unboxed {
                    true => Code::Primitive { name: None, arguments: fields, at },
                    false => {
                        Code::Construct { constructor: Constructor::Tuple(fields.len() as u32), fields, missing: 0, at }
                    }
                }
            }
            Expr::Closure { params, body, .. } if params.iter().len() == 0 => Code::Thunk { body: self.closed(body) },
            Expr::Lambda { .. } | Expr::Closure { .. } => {
                let (params, body) = tree.function(at);
                Code::Function { params, body: self.closed(body), at }
            }
            Expr::Tick { body, .. } => Code::Tick { tick: at, body: self.closed(body) },
            Expr::Let { kind, binds, body } if kind.join => return self.join_points(&tree[binds], body),
            Expr::Let { kind, binds, body } => {
                match tree[binds] {
                    [bind] if !kind.recursive => self.bind(bind),
                    ref group => self.bind_recursive(group),
                }
                return self.value(body);
            }
            Expr::Case { scrutinee, alts, .. }
                if self.is_import(tree.erased(scrutinee), "unsafeEqualityProof") && alts.len() == 1 =>
            {
                self.aliases.extend(tree[alts][0].binders.iter().map(|coercion| (coercion, Atom::Void)));
                return self.value(tree[alts][0].body);
            }
            Expr::Case { scrutinee, binder, alts } => {
                let scrutinee = self.value(scrutinee);
                let scrutinee = self.named_if_function(scrutinee);
                let branches = tree[alts].iter().map(|alt| {
                    let fields: Vec<BinderId> = tree.values(alt.binders).collect();
                    let constructor = match alt.pattern {
                        Pattern::Constructor(name) => self.boxed_constructor(name, fields.len()),
                        Pattern::Tuple { unboxed: false } => Some(Constructor::Tuple(fields.len() as u32)),
                        _ => None,
                    };
                    Branch { constructor, fields, body: self.closed(alt.body) }
                });
                Code::Case {
                    scrutinee,
                    branches: branches.collect(),
                    binder: binder.map_or(Atom::Matched(at), Atom::Local),
                    at,
                }
            }
        };
        self.codes.push(code)
    }

    fn is_import(&self, expr: ExprId, wanted: &str) -> bool {
        matches!(self.tree[expr], Expr::Var { name, binder: None } if names::unqualified(&self.tree[name]) == wanted)
    }

    fn boxed_constructor(&self, name: NameId, fields: usize) -> Option<Constructor> {
        match names::unqualified(&self.tree[name]) {
            bare if names::is_unboxed_constructor(bare) => None,
            bare if bare.starts_with("(,") => Some(Constructor::Tuple(fields as u32)),
            _ => Some(Constructor::Named(name)),
        }
    }

    fn join_points(&mut self, binds: &[Bind], body: ExprId) -> CodeId {
        let label = |bind: &Bind| {
            let (params, body) = self.tree.function(bind.value);
            let body = self.closed(body);
            (bind.binder, self.codes.push(Code::Function { params, body, at: bind.value }))
        };
        let statements = vec![Statement::Labels(binds.iter().map(label).collect())];
        let result = self.value(body);
        let result = self.named_if_function(result);
        self.codes.push(Code::Block { statements, result })
    }

    fn bind(&mut self, Bind { binder, value }: Bind) {
        if self.tree.binders[binder].kind == BinderKind::TypeVariable {
            return;
        }
        let callee = self.callees.of_binder(binder);
        let strict = self.callees.strict_lets[binder];
        let naming = Naming {
            variable: Atom::Local(binder),
            strict,
            arity: Some(callee.arity),
            cause: Cause::Let(binder),
            doubt: callee.doubt,
        };
        let atom = self.name(value, naming);
        if atom != naming.variable {
            self.aliases.insert(binder, atom);
        }
    }

    /// What floats out of a recursive group joins the group.
    fn bind_recursive(&mut self, binds: &[Bind]) {
        let mut objects = Vec::new();
        for &Bind { binder, value: at } in binds {
            let mark = self.floats.len();
            let mut value = self.value(at);
            let only_objects =
                || self.floats[mark..].iter().all(|float| matches!(float.statement, Statement::Allocate(_)));
            if self.floats.len() > mark && !(self.is_value(value) && only_objects()) {
                value = self.enclose(mark, value);
            }
            for float in self.floats.drain(mark..) {
                if let Statement::Allocate(floated) = float.statement {
                    objects.extend(floated);
                }
            }
            let value = self.with_arity(value, self.callees.of_binder(binder).arity, at);
            objects.push(Object { variable: Atom::Local(binder), value, at, cause: Cause::Let(binder), doubt: None });
        }
        self.float(Statement::Allocate(objects), Freedom::Anywhere);
    }

    /// Turns `at` into an atom: as it is if it is one, or else by a new float.
    fn name(&mut self, at: ExprId, naming: Naming) -> Atom {
        let Naming { variable, strict, arity, cause, doubt } = naming;
        let mark = self.floats.len();
        let mut value = self.value(at);
        let unlifted = self.reps.of_expr(at).is_unlifted();
        let is_value = self.is_value(value);
        if self.floats.len() > mark
            && !(strict || unlifted || is_value && self.freedom_since(mark) != Freedom::StrictContextsOnly)
        {
            value = self.enclose(mark, value);
        }
        if let Code::Call { callee, ref arguments, .. } = self.codes[value]
            && arguments.is_empty()
        {
            return callee;
        }
        let value = self.with_arity(value, arity.unwrap_or_else(|| self.missing_arguments(value)), at);
        let is_value = self.is_value(value) || matches!(self.codes[value], Code::Thunk { .. });
        let early = self.may_run_early(value);
        if unlifted {
            self.float(
                Statement::Evaluate { variable, code: value },
                if early { Freedom::OutOfValues } else { Freedom::StrictContextsOnly },
            );
        } else if !is_value && early && self.version >= 902 {
            self.float(
                Statement::Evaluate { variable, code: value },
                if self.version >= 910 { Freedom::Anywhere } else { Freedom::OutOfValues },
            );
        } else if !is_value && strict {
            self.float(Statement::Evaluate { variable, code: value }, Freedom::StrictContextsOnly);
        } else {
            let doubt = doubt.filter(|_| !is_value);
            self.float(Statement::Allocate(vec![Object { variable, value, at, cause, doubt }]), Freedom::Anywhere);
        }
        variable
    }

    fn missing_arguments(&self, code: CodeId) -> usize {
        match self.codes[code] {
            Code::Call { missing, .. } | Code::Construct { missing, .. } => missing,
            _ => 0,
        }
    }

    /// Eta-expansion: `f x` with arity 1 becomes `\y -> f x y`.
    fn with_arity(&mut self, code: CodeId, arity: usize, at: ExprId) -> CodeId {
        match &mut self.codes[code] {
            _ if arity == 0 || self.callees.dump.language == Language::Stg => return code,
            Code::Function { .. } => return code,
            &mut Code::Call { callee: Atom::Import(name), at, .. } if names::is_constructor(&self.tree[name]) => {
                self.codes[code] = Code::Construct {
                    constructor: Constructor::Named(name),
                    fields: vec![Atom::Supplied; arity],
                    missing: 0,
                    at,
                };
            }
            Code::Call { missing, .. } => *missing = 0,
            Code::Construct { fields, missing, .. } => {
                fields.extend(std::iter::repeat_n(Atom::Supplied, std::mem::take(missing)))
            }
            _ => {}
        }
        self.codes.push(Code::Function { params: Vec::new(), body: code, at })
    }

    /// GHC's `exprIsHNF`.
    fn is_value(&self, mut code: CodeId) -> bool {
        loop {
            code = match self.codes[code] {
                Code::Function { .. } | Code::Construct { .. } | Code::Call { missing: 1.., .. } => return true,
                Code::Call { callee: Atom::Local(binder), ref arguments, .. } if arguments.is_empty() => {
                    return self.is_bound_to_value(binder);
                }
                Code::Tick { tick, body } if !self.counts(tick) => body,
                Code::Block { result, .. } => result,
                _ => return false,
            };
        }
    }

    fn is_bound_to_value(&self, binder: BinderId) -> bool {
        self.callees.dump.slice(self.tree.binders[binder].info).contains("Unf=OtherCon")
    }

    fn counts(&self, tick: ExprId) -> bool {
        matches!(self.tree[tick], Expr::Tick { kind, .. } if kind.counts())
    }

    /// GHC's `exprOkForSpeculation`: cheap, and sure to return.
    fn may_run_early(&self, code: CodeId) -> bool {
        deeper(|| match &self.codes[code] {
            Code::Function { .. } | Code::Construct { .. } | Code::Call { missing: 1.., .. } => true,
            Code::Primitive { name, arguments, .. } => {
                name.is_none_or(|name| is_harmless_primop(names::unqualified(&self.tree[name]), arguments))
            }
            Code::Call { callee, arguments, at, .. } if arguments.is_empty() => {
                matches!(callee, Atom::Literal(_)) || self.reps.of_expr(*at).is_unlifted()
            }
            Code::Call { callee, arguments, at, .. } => {
                let head = self.tree.call(*at).0;
                match (self.callees.of(head).role, self.tree[head]) {
                    (Role::Instance, _) => !self.is_recursive(*callee),
                    (_, Expr::Var { name, .. }) => {
                        self.version >= 908
                            && arguments.len() == 1
                            && is_superclass_selector(names::unqualified(&self.tree[name]))
                    }
                    _ => false,
                }
            }
            Code::Tick { tick, body } => !self.counts(*tick) && self.may_run_early(*body),
            Code::Block { statements, result } => {
                let is_unlifted_and_cheap = |statement: &Statement| matches!(*statement, Statement::Evaluate { variable, code } if self.is_unlifted(variable) && self.may_run_early(code));
                statements.iter().all(is_unlifted_and_cheap) && self.may_run_early(*result)
            }
            Code::Case { scrutinee, branches, at, .. } => {
                let Expr::Case { scrutinee: matched, .. } = self.tree[*at] else { return false };
                self.reps.of_expr(matched).is_unlifted()
                    && self.may_run_early(*scrutinee)
                    && branches.iter().all(|branch| self.may_run_early(branch.body))
            }
            Code::Thunk { .. } => false,
        })
    }

    fn is_unlifted(&self, atom: Atom) -> bool {
        match atom {
            Atom::Local(binder) => self.reps.of_binder(binder).is_unlifted(),
            Atom::Temporary(expr) => self.reps.of_expr(expr).is_unlifted(),
            _ => false,
        }
    }

    fn is_recursive(&self, callee: Atom) -> bool {
        let group = self.tree.bindings[self.binding].group;
        matches!(callee, Atom::Top(other) if group.is_some() && self.tree.bindings[other].group == group)
    }

    fn arguments(&mut self, call: ExprId, callee: Callee, arguments: &[ExprId]) -> Vec<Atom> {
        let named = arguments.iter().enumerate().map(|(index, &argument)| {
            let (strict, cause) =
                (callee.strictness.forces(index, arguments.len()), Cause::Argument { call, index: index as u32 });
            self.name(
                argument,
                Naming { variable: Atom::Temporary(argument), strict, arity: None, cause, doubt: callee.doubt },
            )
        });
        named.collect()
    }

    fn application(&mut self, at: ExprId) -> CodeId {
        let tree = self.tree;
        let (mut head, mut arguments) = tree.call(at);
        let mut takes_state = false;
        // These exist only to steer the optimiser, and vanish here.
        while let (Expr::Var { name, binder: None }, [inner, rest @ ..]) = (tree[head], &arguments[..]) {
            match (names::unqualified(&tree[name]), tree.function(*inner)) {
                ("runRW#", (params, body)) if params.len() == 1 && rest.is_empty() => {
                    self.aliases.insert(params[0], Atom::Void);
                    return self.value(body);
                }
                // Up to GHC 9.2 the action is inlined; later it is a closure like any other.
                ("keepAlive#", _)
                    if let (&[_, action], true) = (rest, self.version < 904)
                        && let ([state], body) = (&tree.function(action).0[..], tree.function(action).1) =>
                {
                    self.aliases.insert(*state, Atom::Void);
                    let result = self.closed(body);
                    let kept = self.arguments(at, Callee::default(), &[*inner]);
                    let code = self.codes.push(Code::Primitive { name: None, arguments: kept, at });
                    return self.codes.push(Code::Block {
                        statements: vec![Statement::Evaluate { variable: Atom::Supplied, code }],
                        result,
                    });
                }
                ("runRW#", _) => takes_state = true,
                ("lazy" | "noinline" | "nospec" | "noinlineConstraint", _) if rest.is_empty() => {
                    return self.value(*inner);
                }
                ("lazy" | "noinline" | "nospec" | "noinlineConstraint", _) => {}
                _ => break,
            }
            let (inner_head, inner_arguments) = tree.call(*inner);
            (head, arguments) = (inner_head, [&inner_arguments, rest].concat());
        }
        let callee = self.callees.of(head);
        let mut atoms = self.arguments(at, callee, &arguments);
        atoms.extend(takes_state.then_some(Atom::Void));
        let missing = callee.arity.saturating_sub(atoms.len());
        let code = match (tree[head], callee.role) {
            (Expr::Foreign, _) => Code::Primitive { name: None, arguments: atoms, at },
            (Expr::Var { name, binder: None }, _) if atoms.is_empty() => {
                Code::Call { callee: Atom::Import(name), arguments: atoms, missing: 0, at }
            }
            (Expr::Var { name, .. }, _) if names::is_constructor(&tree[name]) => {
                match self.boxed_constructor(name, atoms.len() + missing) {
                    Some(constructor) => Code::Construct { constructor, fields: atoms, missing, at },
                    None => Code::Primitive { name: None, arguments: atoms, at },
                }
            }
            (Expr::Var { name, .. }, Role::Primop) if missing == 0 => {
                Code::Primitive { name: Some(name), arguments: atoms, at }
            }
            (Expr::Var { name, binder }, _) => {
                let missing = if atoms.is_empty() { 0 } else { missing };
                Code::Call {
                    callee: binder.map_or(Atom::Import(name), |binder| self.variable(binder)),
                    arguments: atoms,
                    missing,
                    at,
                }
            }
            _ => {
                let naming = Naming {
                    variable: Atom::Temporary(head),
                    strict: true,
                    arity: None,
                    cause: Cause::Result,
                    doubt: None,
                };
                Code::Call { callee: self.name(head, naming), arguments: atoms, missing: 0, at }
            }
        };
        self.codes.push(code)
    }

    fn variable(&self, binder: BinderId) -> Atom {
        match self.tree.binders[binder].kind {
            BinderKind::Top(binding) => Atom::Top(binding),
            _ => self.aliases.get(&binder).copied().unwrap_or(Atom::Local(binder)),
        }
    }
}

/// Whether a primop can neither fail nor have an effect.
fn is_harmless_primop(name: &str, arguments: &[Atom]) -> bool {
    let divides = ["quot", "rem"].iter().any(|prefix| name.starts_with(prefix));
    let risky = [
        "index",
        "read",
        "write",
        "new",
        "raise",
        "seq",
        "dataToTag",
        "tagToEnum",
        "unsafe",
        "copy",
        "catch",
        "mask",
        "keepAlive",
        "touch",
    ];
    if divides {
        matches!(arguments.last(), Some(Atom::Literal(_)))
    } else {
        !risky.iter().any(|prefix| name.starts_with(prefix))
    }
}
