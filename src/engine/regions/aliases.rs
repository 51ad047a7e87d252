//! Which places may hold the same value, found by unification (Steensgaard, 1996).
//!
//! Each call of a function is analysed apart. A field of a pool's object belongs to the class of
//! the reference that leads to it, as long as no object can be reached from two classes.

mod walk;

use crate::index_type;
use crate::model::{Expr, ExprKind, GlobalId, LocalId, Stmt, StmtKind, Unary};
use rustc_hash::FxHashMap;

index_type!(
    /// Places and values that may be copied to each other. For references, this is a region.
    Class
);

/// A chain of calls; the default is the empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Context(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Field(usize),
    Element,
    Object(GlobalId),
}

#[derive(Default)]
struct Node {
    parent: Option<Class>,
    edges: Vec<(Edge, Class)>,
    may_be_null: bool,
    /// It may hold a reference that did not come from `new`.
    is_wild: bool,
}

#[derive(Default)]
pub struct Aliases {
    nodes: Vec<Node>,
    exprs: FxHashMap<(Context, *const Expr), Class>,
    locals: FxHashMap<(Context, LocalId), Class>,
    calls: FxHashMap<(Context, *const Vec<Expr>), Context>,
}

impl Aliases {
    pub fn of(&self, context: Context, expr: &Expr) -> Class {
        self.find(self.exprs[&(context, expr as *const _)])
    }

    pub fn of_local(&self, context: Context, local: LocalId) -> Class {
        self.find(self.locals[&(context, local)])
    }

    /// The context of the call that has these arguments.
    pub fn callee(&self, context: Context, arguments: *const Vec<Expr>) -> Context {
        self.calls[&(context, arguments)]
    }

    pub fn may_be_null(&self, class: Class) -> bool {
        self.node(class).may_be_null
    }

    /// A class, and those of the fields and elements within it.
    pub fn within(&self, class: Class) -> Vec<Class> {
        let (mut found, mut next) = (vec![self.find(class)], 0);
        while let Some(&class) = found.get(next) {
            for &(edge, inner) in &self.node(class).edges {
                if !matches!(edge, Edge::Object(_)) && !found.contains(&self.find(inner)) {
                    found.push(self.find(inner));
                }
            }
            next += 1;
        }
        found
    }

    fn find(&self, mut class: Class) -> Class {
        while let Some(parent) = self.nodes[class.index()].parent {
            class = parent;
        }
        class
    }

    fn node(&self, class: Class) -> &Node {
        &self.nodes[self.find(class).index()]
    }

    fn fresh(&mut self) -> Class {
        self.nodes.push(Node::default());
        Class::new(self.nodes.len() - 1)
    }

    fn follow(&mut self, class: Class, edge: Edge) -> Class {
        if let Some(&(_, inner)) = self.node(class).edges.iter().find(|(known, _)| *known == edge) {
            return inner;
        }
        let (class, inner) = (self.find(class), self.fresh());
        self.nodes[class.index()].edges.push((edge, inner));
        inner
    }

    /// The older class stands for both, which keeps chains short: variables come first.
    fn unify(&mut self, a: Class, b: Class) {
        let (a, b) = (self.find(a).min(self.find(b)), self.find(a).max(self.find(b)));
        if a != b {
            let merged = std::mem::replace(&mut self.nodes[b.index()], Node { parent: Some(a), ..Node::default() });
            self.nodes[a.index()].may_be_null |= merged.may_be_null;
            self.nodes[a.index()].is_wild |= merged.is_wild;
            for (edge, inner) in merged.edges {
                let own = self.follow(a, edge);
                self.unify(own, inner);
            }
        }
    }
}

/// The pool and the new reference, if a statement is `place = new Pool {…}`.
pub fn allocation(statement: &Stmt) -> Option<(GlobalId, LocalId)> {
    use {ExprKind as E, StmtKind as S};
    let S::Block(block) = &statement.kind else { return None };
    let [S::Let(..), S::Choose(chosen), S::Assume(is_free), S::Assign(object, value), S::Assign(..)] =
        block.iter().map(|statement| &statement.kind).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (E::Local(fresh), E::Unary(Unary::Not, live), E::Compose(fields)) = (&chosen.kind, &is_free.kind, &value.kind)
    else {
        return None;
    };
    let (E::Field(tested, 0), E::Index(pool, reference)) = (&live.kind, &object.kind) else { return None };
    let E::Global(pool) = pool.kind else { return None };
    let is_taken = matches!(fields.first()?.kind, E::Literal(1));
    (is_taken && is_same(tested, object) && is_same(reference, chosen)).then_some((pool, *fresh))
}

/// Whether two expressions spell one place.
pub fn is_same(a: &Expr, b: &Expr) -> bool {
    use ExprKind as E;
    match (&a.kind, &b.kind) {
        (E::Global(a), E::Global(b)) => a == b,
        (E::Local(a), E::Local(b)) => a == b,
        (E::Literal(x), E::Literal(y)) => x == y && a.ty == b.ty,
        (E::Convert(x), E::Convert(y)) => a.ty == b.ty && is_same(x, y),
        (E::Field(a, i), E::Field(b, j)) => i == j && is_same(a, b),
        (E::Index(a, i), E::Index(b, j)) => is_same(a, b) && is_same(i, j),
        _ => false,
    }
}
