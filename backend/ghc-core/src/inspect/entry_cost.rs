//! How much a cost centre's sites can allocate for one entry, over all paths through its code.

use foldhash::{HashMap, HashSet};

use crate::sites::{LocalRegionId, LocalSiteId, Scope};
use crate::syntax::{Alt, Bind, BinderId, Expr, ExprId, Tree, deeper};
use crate::{Definition, ModuleId, Program};

/// The code that one cost centre pays for.
pub struct CentreCode<'a> {
    pub label: &'a str,
    pub bindings: Vec<Definition>,
    /// Those of the bindings that are the centre's by their name alone, as where a dump has no ticks.
    pub named: Vec<Definition>,
    pub sites: Vec<(ModuleId, LocalSiteId)>,
    /// The regions under the same label that are another centre's.
    pub namesakes: Vec<(ModuleId, LocalRegionId)>,
    /// Whether the start of a binding has no centre of its own.
    pub is_charged_to_callers: &'a dyn Fn(Definition) -> bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByteRange {
    pub least: u64,
    /// `None` if a site can run any number of times, or has no fixed size.
    pub most: Option<u64>,
}

impl ByteRange {
    const NOTHING: Self = Self {
        least: 0,
        most: Some(0),
    };

    fn then(self, other: Self) -> Self {
        Self {
            least: self.least.saturating_add(other.least),
            most: self.most.zip(other.most).map(|(one, other)| one.saturating_add(other)),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.zip(other.most).map(|(one, other)| one.max(other)),
        }
    }

    fn at_most_once(self) -> Self {
        Self { least: 0, ..self }
    }

    fn repeatedly(self) -> Self {
        if self.most == Some(0) {
            return Self::NOTHING;
        }
        Self { least: 0, most: None }
    }
}

impl CentreCode<'_> {
    pub fn bytes_per_entry(&self, program: &Program) -> ByteRange {
        let mut walk = Walk::new(program, self);
        let bodies = walk.find_entries();
        let costs = bodies.into_iter().map(|(module, body)| walk.cost(module, body));
        let mut range = costs.reduce(ByteRange::or).unwrap_or(ByteRange::NOTHING);
        let some_run_apart_from_entries = walk.reached.len() < walk.sizes.len();
        if some_run_apart_from_entries {
            range.most = None;
        }
        range
    }
}

#[derive(Clone, Copy)]
enum CallCost {
    /// Being worked out. The function recurs if it is asked for meanwhile.
    Open {
        recurs: bool,
    },
    Known(ByteRange),
}

struct Walk<'a> {
    program: &'a Program,
    code: &'a CentreCode<'a>,
    /// One expression may be several sites.
    sizes: HashMap<(ModuleId, ExprId), Vec<Option<u64>>>,
    reached: HashSet<(ModuleId, ExprId)>,
    /// Where the labels of the namesakes' ticks start.
    foreign_ticks: HashSet<(ModuleId, u32)>,
    calls: HashMap<(ModuleId, BinderId), CallCost>,
    /// The bindings whose every call is an entry.
    entries: Vec<Definition>,
}

impl<'a> Walk<'a> {
    fn new(program: &'a Program, code: &'a CentreCode<'a>) -> Self {
        let mut sizes: HashMap<_, Vec<_>> = HashMap::default();
        for &(module, site) in &code.sites {
            let site = &program[module].sites[site];
            sizes
                .entry((module, site.expr))
                .or_default()
                .push(site.shape.bytes.map(u64::from));
        }
        let mut foreign_ticks = HashSet::default();
        for &(module, region) in &code.namesakes {
            if let Scope::Centre { label, .. } = program[module].regions[region].scope {
                foreign_ticks.insert((module, label.start));
            }
        }
        Self {
            program,
            code,
            sizes,
            reached: HashSet::default(),
            foreign_ticks,
            calls: HashMap::default(),
            entries: Vec::new(),
        }
    }

    fn tree(&self, module: ModuleId) -> &'a Tree {
        &self.program[module].dump.tree
    }

    /// The expressions that run once for each entry.
    fn find_entries(&mut self) -> Vec<(ModuleId, ExprId)> {
        let mut bodies = Vec::new();
        for &definition in &self.code.bindings {
            let Definition { module, binding } = definition;
            let tree = self.tree(module);
            let before = bodies.len();
            for expr in tree.exprs_of(binding) {
                bodies.extend(self.entered(module, expr).map(|body| (module, body)));
            }
            let has_no_tick = bodies.len() == before;
            let has_the_name = self.program[module].bare_name(binding) == self.code.label;
            if has_no_tick && has_the_name && self.code.named.contains(&definition) {
                let (_, body) = tree.function(tree.bindings[binding].value);
                self.entries.push(definition);
                bodies.push((module, body));
            }
        }
        bodies
    }

    /// The body of a tick that counts an entry of the centre.
    fn entered(&self, module: ModuleId, expr: ExprId) -> Option<ExprId> {
        let Expr::Tick { kind, label, body } = self.tree(module)[expr] else {
            return None;
        };
        let has_the_label = self.program[module].dump.slice(label) == self.code.label;
        let is_own = has_the_label && !self.foreign_ticks.contains(&(module, label.start));
        (kind.counts() && is_own).then_some(body)
    }

    fn cost(&mut self, module: ModuleId, expr: ExprId) -> ByteRange {
        let own = self.object(module, expr);
        own.then(deeper(|| self.inside(module, expr)))
    }

    fn inside(&mut self, module: ModuleId, expr: ExprId) -> ByteRange {
        if self.entered(module, expr).is_some() {
            return ByteRange::NOTHING;
        }
        let tree = self.tree(module);
        match tree[expr] {
            Expr::Literal | Expr::Type | Expr::Coercion | Expr::Foreign => ByteRange::NOTHING,
            Expr::Var { .. } => match self.call(module, expr) {
                Some((cost, 0)) => cost,
                // A function that is passed on may be called any number of times.
                Some((cost, _)) => cost.repeatedly(),
                None => ByteRange::NOTHING,
            },
            Expr::App { fun, args } => {
                let head = match self.call(module, tree.erased(fun)) {
                    Some((cost, arity)) if tree.arguments(expr).len() >= arity => cost,
                    _ => self.cost(module, fun),
                };
                head.then(self.all_suspended(module, &tree[args]))
            }
            Expr::Tuple { items, .. } => self.all_suspended(module, &tree[items]),
            Expr::Lambda { params, body } if tree.values(params).next().is_some() => {
                self.cost(module, body).repeatedly()
            }
            Expr::Closure { params, body, .. } if params.iter().len() > 0 => self.cost(module, body).repeatedly(),
            Expr::Closure { body, .. } => self.cost(module, body).at_most_once(),
            Expr::Lambda { body, .. } | Expr::Cast { body, .. } | Expr::Tick { body, .. } => self.cost(module, body),
            Expr::Let { kind, body, .. } if kind.join => self.cost(module, body),
            Expr::Let { binds, body, .. } => {
                let built = self.built(module, &tree[binds]);
                built.then(self.cost(module, body))
            }
            Expr::Case { scrutinee, alts, .. } => {
                let taken = self.any_branch(module, &tree[alts]);
                self.cost(module, scrutinee).then(taken)
            }
        }
    }

    fn built(&mut self, module: ModuleId, binds: &[Bind]) -> ByteRange {
        let mut sum = ByteRange::NOTHING;
        for bind in binds {
            let (params, _) = self.tree(module).function(bind.value);
            let cost = if params.is_empty() {
                self.suspended(module, bind.value)
            } else {
                self.object(module, bind.value)
            };
            sum = sum.then(cost);
        }
        sum
    }

    fn any_branch(&mut self, module: ModuleId, alts: &[Alt]) -> ByteRange {
        let tree = self.tree(module);
        let mut taken: Option<ByteRange> = None;
        for alt in alts {
            let cost = self.cost(module, alt.body);
            // No entry completes on a branch that throws.
            let throws = matches!(tree[tree.erased(alt.body)], Expr::Case { alts, .. } if alts.is_empty());
            if !throws {
                taken = Some(taken.map_or(cost, |others| others.or(cost)));
            }
        }
        taken.unwrap_or(ByteRange::NOTHING)
    }

    /// The site at `expr`, without what its code does.
    fn object(&mut self, module: ModuleId, expr: ExprId) -> ByteRange {
        let Some(sizes) = self.sizes.get(&(module, expr)) else {
            return ByteRange::NOTHING;
        };
        self.reached.insert((module, expr));
        let costs = sizes.iter().map(|&size| ByteRange {
            least: size.unwrap_or(0),
            most: size,
        });
        costs.fold(ByteRange::NOTHING, ByteRange::then)
    }

    fn all_suspended(&mut self, module: ModuleId, exprs: &[ExprId]) -> ByteRange {
        let costs = exprs.iter().map(|&expr| self.suspended(module, expr));
        costs.fold(ByteRange::NOTHING, ByteRange::then)
    }

    /// An argument or a `let`, whose body runs at most once if it is a thunk.
    fn suspended(&mut self, module: ModuleId, expr: ExprId) -> ByteRange {
        let own = self.object(module, expr);
        let inside = deeper(|| self.inside(module, expr));
        if self.program[module].constructor_applied(expr).is_some() {
            own.then(inside)
        } else {
            own.then(inside.at_most_once())
        }
    }

    /// The function or join point that a variable stands for, if its code runs at this centre's expense.
    fn callee(&self, module: ModuleId, variable: ExprId) -> Option<(ModuleId, BinderId)> {
        if let Some(definition) = self.program.definition_of_variable(module, variable) {
            if self.entries.contains(&definition) || !(self.code.is_charged_to_callers)(definition) {
                return None;
            }
            let binder = self.tree(definition.module).bindings[definition.binding].binder;
            return Some((definition.module, binder));
        }
        match self.tree(module)[variable] {
            Expr::Var { binder, .. } => Some((module, binder?)),
            _ => None,
        }
    }

    /// The cost of one call of a known function or join point, and its arity.
    fn call(&mut self, module: ModuleId, variable: ExprId) -> Option<(ByteRange, usize)> {
        let callee @ (home, binder) = self.callee(module, variable)?;
        let tree = self.tree(home);
        let (params, body) = tree.function(tree.value_of(binder)?);
        if params.is_empty() && !tree.is_join_point(binder) {
            return None;
        }
        match self.calls.get_mut(&callee) {
            Some(CallCost::Known(cost)) => return Some((*cost, params.len())),
            Some(CallCost::Open { recurs }) => {
                *recurs = true;
                return Some((ByteRange::NOTHING, params.len()));
            }
            None => {}
        }
        self.calls.insert(callee, CallCost::Open { recurs: false });
        let mut cost = self.cost(home, body);
        if matches!(self.calls[&callee], CallCost::Open { recurs: true }) {
            cost.most = cost.repeatedly().most;
        }
        self.calls.insert(callee, CallCost::Known(cost));
        Some((cost, params.len()))
    }
}
