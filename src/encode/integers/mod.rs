//! An integer with too many values becomes a few facts about it: its place among some constants,
//! and its order beside other integers.
//!
//! Such a variable is *wide*. The encoded state stands for a state of the model if each [`gauge`]
//! has the value that the wide variables give it. A rule leaves the gauges alone while it runs: it
//! notes each [`store`] as a [`form`] over the state before it, decides its tests from those, and
//! sets all gauges at its end. Where the gauges do not tell, a free choice does. What is left of a
//! wide variable itself says only whether it is defined, and takes the faults of its indices.

mod counted;
mod evaluate;
mod form;
mod gauge;
mod greatest;
mod store;

pub use form::Cut;
pub use gauge::MAX_CUTS;

use super::pass::{Node, Pass};
use super::place::{Leaf, Root};
use super::work::{MAX_LISTED, Work};
use crate::evidence::layout;
use crate::model::{Block, Expr, Language, Stmt, StmtKind, TypeId, TypeKind, Value};
use crate::source::Span;
use rustc_hash::FxHashSet;

/// A variable that a layout may describe, for all values of its indices.
#[derive(Clone)]
pub struct Wide {
    leaf: Leaf,
    /// As in `Num[]`.
    pub name: String,
    pub indices: Vec<TypeId>,
    /// The ends of its range, if it has one.
    pub bounds: Option<(Value, Value)>,
    span: Span,
    /// What the running rule has stored in it, earliest first.
    stores: Vec<store::Store>,
    /// How many scopes and loops there are around its declaration.
    depth: (usize, usize),
}

/// What the code does with the wide variables, each given by its position.
pub enum Use {
    /// Whether `added - subtracted` reaches a cut.
    Test {
        added: Vec<usize>,
        subtracted: Vec<usize>,
        cut: Cut,
    },
    Store {
        target: usize,
        added: Vec<usize>,
        subtracted: Vec<usize>,
        constant: Value,
    },
    /// Its very value is needed, as that of an index is.
    Exact(usize),
    /// It meets a number that grows with N.
    Count(usize),
}

struct Integers<'w> {
    work: &'w mut Work,
    /// The globals come first.
    wide: Vec<Wide>,
    gauges: Vec<gauge::Gauge>,
    /// Some numbers are reals, and so all are taken to be.
    is_dense: bool,
    /// A start state has not set the gauges yet.
    is_blank: bool,
    /// The parameters and the variables of loops and quantifiers, which never change.
    bound: FxHashSet<crate::model::LocalId>,
    /// Around the code that is being rewritten, outermost first.
    scopes: Vec<store::Scope>,
    loops: Vec<store::Loop>,
    /// The code may not run although its rule does.
    is_conditional: bool,
    uses: Vec<Use>,
}

impl Wide {
    fn new(work: &Work, leaf: Leaf) -> Wide {
        let (model, (name, indices, ty)) = (&work.model, leaf.describe(&work.model));
        let bounds = (ty != TypeId::INTEGER).then(|| (model[ty].first, model[ty].values().end - 1));
        let span = match leaf.root {
            Root::Global(id) => model[id].span,
            Root::Local(id) => model[id].span,
        };
        Wide { leaf, name, indices, bounds, span, stores: Vec::new(), depth: (1, 0) }
    }
}

impl Work {
    /// Notes that the encoding holds only for the size that a range is declared with.
    fn fold_bounds(&mut self, ty: TypeId) {
        self.folded.extend(crate::analysis::sizes::constants_of(&self.model, ty));
    }

    /// Whether a type has the same numbers at every N, and too many to treat by cases.
    fn is_wide(&self, ty: TypeId) -> bool {
        let own = &self.model[ty];
        // Promela has no small ranges but `bit`, and numbers its channels and its `mtype`.
        let is_byte = self.model.language == Language::Promela && own.name.as_deref() == Some("byte");
        own.is_numeric() && self.is_fixed(ty) && !self.is_counter(ty) && (own.count > MAX_LISTED || is_byte)
    }
}

pub fn candidates(work: &Work) -> Vec<Wide> {
    Leaf::all(&work.model, &|ty| work.is_wide(ty)).into_iter().map(|leaf| Wide::new(work, leaf)).collect()
}

/// What the code does with some of the candidates.
pub fn survey(work: &Work, wide: Vec<Wide>) -> Vec<Use> {
    rewrite(&mut work.clone(), wide, Vec::new()).1
}

pub fn run(work: &mut Work, layout: &layout::Integers) {
    let mut wide = candidates(work);
    for own in
        wide.iter().filter(|own| layout.counted.contains(&own.name) || layout.gauges.iter().any(|it| it.of == own.name))
    {
        work.fold_bounds(own.leaf.describe(&work.model).2);
    }
    counted::run(work, wide.extract_if(.., |own| layout.counted.contains(&own.name)).collect());
    wide.retain(|own| layout.gauges.iter().any(|gauge| gauge.of == own.name));
    let mut gauges = Vec::new();
    for asked in &layout.gauges {
        let Some(gauge) = gauge::declare(work, &wide, asked, &gauges) else {
            let construct = format!("`{}`, which is not as the layout has it", asked.of);
            return work.refuse(work.model[work.process].span, construct, "find the lemmas again");
        };
        gauges.push(gauge);
    }
    if !wide.is_empty() {
        rewrite(work, wide, gauges).0.iter().for_each(|wide| work.retype_leaf(&wide.leaf, TypeId::BOOL));
    }
}

fn rewrite(work: &mut Work, mut wide: Vec<Wide>, gauges: Vec<gauge::Gauge>) -> (Vec<Wide>, Vec<Use>) {
    while let Some(leaf) = wide_local(work, &wide) {
        wide.push(Wide::new(work, leaf));
    }
    let (is_dense, (bound, scopes, loops, uses)) = (work.model.reals.is_some(), Default::default());
    let mut pass =
        Integers { work, wide, gauges, is_dense, is_blank: false, bound, scopes, loops, is_conditional: false, uses };
    pass.run();
    (pass.wide, pass.uses)
}

/// The scalars within a place.
fn scalars(work: &Work, leaf: Leaf, ty: TypeId) -> Vec<(Leaf, TypeId)> {
    match &work.model[ty].kind {
        TypeKind::Array { element, .. } => scalars(work, leaf.then(None), *element),
        TypeKind::Record(fields) => fields
            .iter()
            .enumerate()
            .flat_map(|(at, field)| scalars(work, leaf.clone().then(Some(at)), field.ty))
            .collect(),
        _ => vec![(leaf, ty)],
    }
}

/// A further part of a local that may get a wide variable's value, or has too large a range.
fn wide_local(work: &Work, wide: &[Wide]) -> Option<Leaf> {
    let mut found = None;
    work.visit_model(&mut |node| {
        let (place, value) = match node {
            Node::Stmt(Stmt { kind: StmtKind::Let(local, value), span }) => (work.local(*local, *span), value),
            Node::Stmt(Stmt { kind: StmtKind::Assign(place, value), .. }) => (place.clone(), value),
            _ => return,
        };
        let Some(whole) = Leaf::of(&place).filter(|leaf| found.is_none() && !leaf.is_global()) else { return };
        let is_new = |(leaf, ty): &(Leaf, TypeId)| {
            work.is_wide(*ty)
                && leaf.is_plain(&work.model)
                && wide.iter().all(|own| own.leaf != *leaf)
                && (*ty != TypeId::INTEGER && work.model[*ty].count > MAX_LISTED || reads_any(work, wide, value))
        };
        found = scalars(work, whole, place.ty).into_iter().find(is_new).map(|(leaf, _)| leaf);
    });
    found
}

/// Whether an expression may have a value that comes from a wide variable.
fn reads_any(work: &Work, wide: &[Wide], expr: &Expr) -> bool {
    match &expr.kind {
        _ if expr.ty == TypeId::BOOL => false,
        _ if expr.is_place() => wide.iter().any(|own| own.leaf.overlaps(expr)),
        crate::model::ExprKind::Call(id, _) => {
            let returns = |node| matches!(node, Node::Stmt(Stmt { kind: StmtKind::Return(Some(value)), .. }) if reads_any(work, wide, value));
            work.model[*id].body.iter().any(|statement| work.finds(Node::Stmt(statement), returns))
        }
        _ => expr.operands().into_iter().any(|operand| reads_any(work, wide, operand)),
    }
}

impl Integers<'_> {
    /// The wide variable that a place is a cell of.
    fn variable(&self, place: &Expr) -> Option<usize> {
        Leaf::of(place).and_then(|leaf| self.wide.iter().position(|own| own.leaf == leaf))
    }

    /// Whether this is a record or an array with a wide variable in it.
    fn holds_wide(&self, expr: &Expr) -> bool {
        !self.work.model[expr.ty].is_scalar() && reads_any(self.work, &self.wide, expr)
    }

    /// Rewrites a condition whose code stores nothing in the variables around it.
    fn apart(&mut self, build: impl FnOnce(&mut Self, &mut Block) -> Expr) -> Expr {
        let mut out = Vec::new();
        self.scopes.push(store::Scope { declarations: Vec::new(), first_loop: self.loops.len() });
        let result = build(self, &mut out);
        let declarations = self.scopes.pop().map(|scope| scope.declarations).unwrap_or_default();
        self.work.after([declarations, out].concat(), result)
    }

    /// Rewrites code that may not run.
    fn perhaps<T>(&mut self, rewrite: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_conditional, true);
        let result = rewrite(self);
        self.is_conditional = before;
        result
    }
}
