//! Sets the bytes that GHC measured for a cost centre beside what its sites can allocate.

use foldhash::{HashMap, HashSet};
use thunkscope_formats::Cost;
use thunkscope_ghc_core::syntax::{BinderId, Expr, ExprId, deeper};
use thunkscope_ghc_core::{Definition, ModuleId};

use crate::format::{bytes, count, grouped};
use crate::links::{Charges, Evidence};
use crate::run::{CentreId, LinkedProfile, Run, SiteId};

#[derive(Debug, Clone)]
pub struct Account {
    pub measured: Cost,
    /// What the centre's sites allocate for one entry, on the path where they allocate least.
    pub cheapest: u64,
    /// `None` if a site can run any number of times for one entry, or has no fixed size.
    pub dearest: Option<u64>,
    /// Whether code that is not in the run, or is not known until run time, also allocates here.
    pub is_open: bool,
    /// How many objects were made, and their size, where nothing else can explain the bytes.
    pub objects: Option<(u64, u64)>,
    /// How many objects its sites built, if ticky counted every one.
    pub counted: Option<u64>,
    is_exact: bool,
}

impl Account {
    /// The bytes that the sites cannot have allocated.
    pub fn unexplained(&self) -> Option<u64> {
        Some(
            self.measured
                .alloc
                .saturating_sub(self.dearest?.saturating_mul(self.measured.entries)),
        )
    }

    pub fn describe(&self) -> String {
        let Cost { alloc, entries, .. } = self.measured;
        let mut sentences = Vec::new();
        match self.objects {
            _ if let Some(counted) = self.counted => {
                sentences.push(format!("Ticky counted {} of them.", grouped(counted)))
            }
            Some((objects, size)) if objects * size == alloc => sentences.push(format!(
                "Exactly {} of them make up all {}.",
                grouped(objects),
                bytes(alloc)
            )),
            Some((objects, _)) => sentences.push(format!(
                "About {} of them account for all {}.",
                count(objects),
                bytes(alloc)
            )),
            None => {}
        }
        if entries > 0 && self.dearest != Some(0) {
            let range = match self.dearest {
                Some(dearest) if dearest == self.cheapest => format!("{} on every path", bytes(dearest)),
                Some(dearest) => {
                    format!(
                        "{} on the cheapest path and {} on the dearest",
                        bytes(self.cheapest),
                        bytes(dearest)
                    )
                }
                None if self.cheapest > 0 => {
                    format!(
                        "{} or more, as some can run many times for one entry",
                        bytes(self.cheapest)
                    )
                }
                None => "any amount, as some can run many times for one entry".to_owned(),
            };
            let measured = bytes((alloc as f64 / entries as f64).round() as u64);
            sentences.push(format!(
                "GHC measured {}{measured} for each entry; the sites allocate {range}.",
                if self.is_exact { "" } else { "about " }
            ));
        }
        // Less than a hundredth is rounding, or the odd stack chunk.
        if let Some(rest) = self.unexplained().filter(|&rest| rest > alloc / 100) {
            let amount = if rest == alloc {
                "All"
            } else if self.dearest == Some(self.cheapest) {
                "The other"
            } else {
                "At least"
            };
            let culprit = if self.is_open {
                "the functions that it calls"
            } else {
                "the runtime, which charges growing the stack to the current centre"
            };
            sentences.push(format!("{amount} {} must come from {culprit}.", bytes(rest)));
        }
        sentences.join(" ")
    }
}

impl Run {
    /// `None` without Core for the centre, or bytes to account for.
    pub fn account(&self, profile: &LinkedProfile, centre: CentreId, charges: &Charges) -> Option<Account> {
        charges.bindings.first().filter(|_| profile.profile.has_alloc())?;
        let measured = profile.costs[centre];
        let mut walk = Walk {
            run: self,
            label: &self.centres[centre].name,
            sizes: HashMap::default(),
            reached: HashSet::default(),
            functions: HashMap::default(),
            entries: Vec::new(),
        };
        for &(id, _) in &charges.sites {
            let (_, site) = self.site(id);
            walk.sizes
                .entry((self.locate(id).0, site.expr))
                .or_default()
                .push(site.shape.bytes.map(u64::from));
        }
        let range = walk.per_entry(charges);
        let is_open = charges.calls_unknown || !charges.calls.is_empty();
        let sites = || charges.sites.iter().map(|&(id, _)| self.site(id).1);
        let size = sites()
            .map(|site| site.shape.bytes.filter(|_| site.doubt.is_none()))
            .reduce(|a, b| a.filter(|_| a == b))
            .flatten()
            .map(u64::from);
        let mut account = Account {
            measured,
            cheapest: range.least,
            dearest: range.most,
            is_open,
            objects: None,
            counted: charges
                .sites
                .iter()
                .map(|&(id, _)| Some(self.counted(id)?.objects))
                .reduce(|a, b| Some(a?.saturating_add(b?)))
                .flatten(),
            is_exact: profile.profile.exact,
        };
        // The Core says more than was measured, so an entry is not what it was taken to be.
        if account.cheapest.saturating_mul(measured.entries) > measured.alloc.saturating_add(measured.alloc / 100) {
            account.cheapest = 0;
        }
        let is_filled = account.dearest == Some(account.cheapest) && account.unexplained() == Some(0);
        let is_all_sites =
            is_filled || (!is_open && account.unexplained().is_none_or(|rest| rest <= measured.alloc / 100));
        account.objects = size
            .filter(|&size| is_all_sites && account.is_exact && measured.alloc >= size)
            .map(|size| (measured.alloc / size, size));
        Some(account)
    }

    /// The most that some of a centre's sites can have allocated.
    pub fn bound(&self, account: &Account, sites: &[SiteId]) -> u64 {
        let size: u64 = sites
            .iter()
            .filter_map(|&id| self.site(id).1.shape.bytes)
            .map(u64::from)
            .sum();
        account
            .dearest
            .map_or(u64::MAX, |dearest| {
                size.min(dearest).saturating_mul(account.measured.entries)
            })
            .min(account.measured.alloc)
    }
}

#[derive(Debug, Clone, Copy)]
struct Range {
    least: u64,
    most: Option<u64>,
}

impl Range {
    const NOTHING: Self = Self {
        least: 0,
        most: Some(0),
    };

    fn then(self, other: Self) -> Self {
        Self {
            least: self.least.saturating_add(other.least),
            most: self.most.zip(other.most).map(|(a, b)| a.saturating_add(b)),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.zip(other.most).map(|(a, b)| a.max(b)),
        }
    }

    fn at_most_once(self) -> Self {
        Self { least: 0, ..self }
    }

    fn repeatedly(self) -> Self {
        Self {
            least: 0,
            most: self.most.filter(|&most| most == 0),
        }
    }
}

/// A function's cost for one call, or the note that it was called again while that was worked out.
#[derive(Clone, Copy)]
enum Function {
    Open { recurs: bool },
    Costs(Range),
}

struct Walk<'a> {
    run: &'a Run,
    label: &'a str,
    sizes: HashMap<(ModuleId, ExprId), Vec<Option<u64>>>,
    /// The sites that have been met; the rest run apart from any entry.
    reached: HashSet<(ModuleId, ExprId)>,
    functions: HashMap<(ModuleId, BinderId), Function>,
    /// The bindings whose every call is an entry, where the dump has no ticks.
    entries: Vec<Definition>,
}

impl Walk<'_> {
    fn per_entry(&mut self, charges: &Charges) -> Range {
        let mut bodies = Vec::new();
        for &(definition, evidence) in &charges.bindings {
            let (module, tree) = (definition.module, &self.run.program[definition.module].dump.tree);
            let before = bodies.len();
            bodies.extend(
                tree.exprs_of(definition.binding)
                    .filter_map(|expr| Some((module, self.entered(module, expr)?))),
            );
            if bodies.len() == before && evidence == Evidence::Name && self.run.bare_name(definition) == self.label {
                self.entries.push(definition);
                bodies.push((module, tree.function(tree.bindings[definition.binding].value).1));
            }
        }
        let range = bodies
            .into_iter()
            .map(|(module, body)| self.cost(module, body))
            .reduce(Range::or)
            .unwrap_or(Range::NOTHING);
        Range {
            most: range.most.filter(|_| self.reached.len() == self.sizes.len()),
            ..range
        }
    }

    /// The body of a tick that counts an entry of the centre.
    fn entered(&self, module: ModuleId, expr: ExprId) -> Option<ExprId> {
        let dump = &self.run.program[module].dump;
        match dump.tree[expr] {
            Expr::Tick { kind, label, body } if kind.counts() && dump.slice(label) == self.label => Some(body),
            _ => None,
        }
    }

    fn cost(&mut self, module: ModuleId, expr: ExprId) -> Range {
        self.object(module, expr).then(deeper(|| self.inside(module, expr)))
    }

    fn inside(&mut self, module: ModuleId, expr: ExprId) -> Range {
        let tree = &self.run.program[module].dump.tree;
        match tree[expr] {
            _ if self.entered(module, expr).is_some() => Range::NOTHING,
            Expr::Literal | Expr::Type | Expr::Coercion | Expr::Foreign => Range::NOTHING,
            // A function that is passed on may be called any number of times.
            Expr::Var { .. } => {
                self.call(module, expr).map_or(
                    Range::NOTHING,
                    |(cost, arity)| if arity == 0 { cost } else { cost.repeatedly() },
                )
            }
            Expr::App { fun, args } => {
                let head = match self.call(module, tree.erased(fun)) {
                    Some((cost, arity)) if tree.call(expr).1.len() >= arity => cost,
                    _ => self.cost(module, fun),
                };
                tree[args]
                    .iter()
                    .fold(head, |sum, &argument| sum.then(self.suspended(module, argument)))
            }
            Expr::Tuple { items, .. } => tree[items]
                .iter()
                .fold(Range::NOTHING, |sum, &item| sum.then(self.suspended(module, item))),
            Expr::Lambda { params, body } if tree.values(params).next().is_some() => {
                self.cost(module, body).repeatedly()
            }
            Expr::Closure { params, body, .. } if params.iter().len() > 0 => self.cost(module, body).repeatedly(),
            Expr::Closure { body, .. } => self.cost(module, body).at_most_once(),
            Expr::Lambda { body, .. } | Expr::Cast { body, .. } | Expr::Tick { body, .. } => self.cost(module, body),
            Expr::Let { kind, binds, body } => {
                let built = tree[binds]
                    .iter()
                    .filter(|_| !kind.join)
                    .fold(Range::NOTHING, |sum, bind| match tree.function(bind.value).0[..] {
                        [] => sum.then(self.suspended(module, bind.value)),
                        _ => sum.then(self.object(module, bind.value)),
                    });
                built.then(self.cost(module, body))
            }
            Expr::Case { scrutinee, alts, .. } => {
                // A branch that throws is no path on which an entry completes.
                let returns = |body| !matches!(tree[tree.erased(body)], Expr::Case { alts, .. } if alts.is_empty());
                let branches: Vec<(bool, Range)> = tree[alts]
                    .iter()
                    .map(|alt| (returns(alt.body), self.cost(module, alt.body)))
                    .collect();
                let taken = branches
                    .into_iter()
                    .filter(|&(returns, _)| returns)
                    .map(|(_, range)| range)
                    .reduce(Range::or);
                self.cost(module, scrutinee).then(taken.unwrap_or(Range::NOTHING))
            }
        }
    }

    /// The site at `expr`, without what its code does.
    fn object(&mut self, module: ModuleId, expr: ExprId) -> Range {
        let sizes = self.sizes.get(&(module, expr));
        self.reached.extend(sizes.map(|_| (module, expr)));
        sizes.into_iter().flatten().fold(Range::NOTHING, |sum, &size| {
            sum.then(Range {
                least: size.unwrap_or(0),
                most: size,
            })
        })
    }

    /// An argument or a `let`, whose body runs at most once if it is a thunk.
    fn suspended(&mut self, module: ModuleId, expr: ExprId) -> Range {
        let is_constructor = self.run.program[module].constructor_applied(expr).is_some();
        let (own, inside) = (self.object(module, expr), deeper(|| self.inside(module, expr)));
        own.then(if is_constructor { inside } else { inside.at_most_once() })
    }

    /// The cost of one call of a known function or join point, and its arity.
    fn call(&mut self, module: ModuleId, variable: ExprId) -> Option<(Range, usize)> {
        let program = &self.run.program;
        let (home, binder) = match (
            program.definition_of_variable(module, variable),
            program[module].dump.tree[variable],
        ) {
            (Some(definition), _)
                if self.entries.contains(&definition) || !self.run.is_charged_to_callers(definition) =>
            {
                return None;
            }
            (Some(Definition { module, binding }), _) => (module, program[module].dump.tree.bindings[binding].binder),
            (
                None,
                Expr::Var {
                    binder: Some(binder), ..
                },
            ) => (module, binder),
            _ => return None,
        };
        let tree = &program[home].dump.tree;
        let (params, body) = tree.function(tree.value_of(binder)?);
        if params.is_empty() && !tree.is_join_point(binder) {
            return None;
        }
        let cost = match self.functions.insert(
            (home, binder),
            Function::Open {
                recurs: self.functions.contains_key(&(home, binder)),
            },
        ) {
            Some(Function::Open { .. }) => return Some((Range::NOTHING, params.len())),
            Some(Function::Costs(cost)) => cost,
            None => {
                let once = self.cost(home, body);
                let recurs = matches!(self.functions[&(home, binder)], Function::Open { recurs: true });
                if recurs {
                    Range {
                        least: once.least,
                        ..once.repeatedly()
                    }
                } else {
                    once
                }
            }
        };
        self.functions.insert((home, binder), Function::Costs(cost));
        Some((cost, params.len()))
    }
}
