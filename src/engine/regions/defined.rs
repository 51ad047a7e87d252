//! The places that a start state gives a value on every path.

use crate::model::{Binder, Domain, Expr, ExprKind, LocalId, Model, Stmt, StmtKind, TypeKind};
use rustc_hash::FxHashSet;

/// Adds the places that a start state assigns whatever happens, each as a variable and then fields.
pub fn surely_defined(model: &Model, block: &[Stmt], loops: &mut Vec<LocalId>, defined: &mut FxHashSet<Vec<usize>>) {
    for statement in block {
        let mut may_return = false;
        statement.walk(&mut |inner| may_return |= matches!(inner.kind, StmtKind::Return(_)));
        match &statement.kind {
            _ if may_return => return,
            StmtKind::Assign(place, _) | StmtKind::Choose(place) | StmtKind::Clear(place) => {
                defined.extend(swept(model, place, &mut loops.clone()));
            }
            StmtKind::Block(inner) => surely_defined(model, inner, loops, defined),
            StmtKind::For(Binder { local, domain: Domain::Type }, body) => {
                loops.push(*local);
                surely_defined(model, body, loops, defined);
                loops.pop();
            }
            _ => {}
        }
    }
}

/// The path of a place whose indices are different loop variables, each over the whole array.
fn swept(model: &Model, place: &Expr, loops: &mut Vec<LocalId>) -> Option<Vec<usize>> {
    match &place.kind {
        ExprKind::Global(id) => Some(vec![id.index()]),
        ExprKind::Field(record, field) => Some([swept(model, record, loops)?, vec![*field]].concat()),
        ExprKind::Index(array, index) => {
            let is_whole = matches!(model[array.ty].kind, TypeKind::Array { index: ty, .. } if ty == index.ty);
            let at = loops.iter().position(|&own| is_whole && matches!(index.kind, ExprKind::Local(l) if l == own))?;
            loops.remove(at);
            swept(model, array, loops)
        }
        _ => None,
    }
}
