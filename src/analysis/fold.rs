//! The value of an expression from those of its operands, for analyses that know only some values.
//!
//! A value that is given is the interpreter's, in every run that gets past the expression.

use crate::model::{Binary, Expr, ExprKind, Model, Value, apply_binary, apply_unary};

/// `operands` has what is known of each of [`Expr::operands`]. Whatever reads a variable, or may
/// skip an operand, is the caller's to follow.
pub fn fold(model: &Model, expr: &Expr, operands: &[Option<Value>]) -> Option<Value> {
    match (&expr.kind, operands) {
        (ExprKind::Literal(value), _) => Some(*value),
        (ExprKind::Constant(id), _) => Some(model[*id].value),
        (ExprKind::Unary(op, _), &[Some(x)]) => apply_unary(*op, x, &model[expr.ty]),
        (ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b), &[Some(x), Some(y)])
            if model[a.ty].is_nullable() || model[b.ty].is_nullable() =>
        {
            let is_same = model.member_of(a.ty, x) == model.member_of(b.ty, y);
            Some((is_same == (*op == Binary::Equal)).into())
        }
        (ExprKind::Binary(op, ..), &[Some(x), Some(y)]) => apply_binary(*op, x, y, expr.span).ok(),
        (ExprKind::Convert(a), &[Some(x)]) => model.convert(x, a.ty, expr.ty),
        (ExprKind::IsUndefined(_), [Some(_)]) => Some(0),
        (ExprKind::IsMember(a, member), &[Some(x)]) => Some(model.convert(x, a.ty, *member).is_some().into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn folded(model: &Model, expr: &Expr) -> Option<Value> {
        fold(model, expr, &expr.operands().into_iter().map(|operand| folded(model, operand)).collect::<Vec<_>>())
    }

    fn guard(text: &str) -> Option<Value> {
        let model =
            fixture::murphi(&format!("const K: 7; var x: 0..3; startstate x := 0; end; rule {text} ==> x := 1; end;"));
        folded(&model, model.rules[0].guard.as_ref().unwrap())
    }

    #[test]
    fn constants_fold_and_variables_do_not() {
        assert_eq!(guard("-K / 2 = -3"), Some(1));
        assert_eq!(guard("!(K % 4 < 3)"), Some(1));
        assert_eq!(guard("K + x = 7"), None);
    }

    #[test]
    fn a_union_equals_the_member_that_it_holds() {
        let model = fixture::murphi(
            "type A: enum {a0, a1}; B: enum {b0, b1}; U: union {A, B}; var u: U; b: B;
             startstate u := a0; b := b0; end; rule u = b ==> u := a1; end;",
        );
        let equal = |u, b| {
            let [left, right] = [0, 1].map(|at| {
                let id = crate::model::GlobalId::new(at);
                Expr::new(ExprKind::Global(id), model[id].ty, model[id].span)
            });
            fold(&model, &Expr::binary(Binary::Equal, left, right), &[Some(u), Some(b)])
        };
        assert_eq!([equal(0, 0), equal(2, 0), equal(3, 0), equal(3, 1)], [0, 1, 0, 1].map(Some));
    }
}
