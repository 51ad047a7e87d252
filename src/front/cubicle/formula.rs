//! Types and lowers terms and formulas. Predicates are expanded where they are applied.

use super::syntax::{Kind, Name, Node, integer};
use super::{Reader, Result, Symbol, unknown};
use crate::front::syntax::deeper;
use crate::model::{Binary, Binder, Expr, ExprKind, GlobalId, Quantifier, TypeId, TypeKind};
use crate::source::{Diagnostic, Span};

/// The most nodes that the applications of predicates may expand to, in one model.
pub const MAX_EXPANSION: usize = 1 << 20;

/// The conditions that each of `new` differs from the others, and from each of `old`.
pub fn distinct(old: &[Expr], new: &[Expr]) -> Vec<Expr> {
    let pairs = new
        .iter()
        .enumerate()
        .flat_map(|(at, b)| old.iter().map(move |a| (b, a)).chain(new[..at].iter().map(move |a| (a, b))));
    pairs.map(|(a, b)| Expr::binary(Binary::NotEqual, a.clone(), b.clone())).collect()
}

pub fn quantified(quantifier: Quantifier, binders: Vec<Binder>, body: Expr, span: Span) -> Expr {
    binders.into_iter().rfold(body, |body, binder| {
        Expr::new(ExprKind::Quantified(quantifier, Box::new(binder), Box::new(body)), TypeId::BOOL, span)
    })
}

impl<'s> Reader<'_, 's> {
    /// `positive` is false under a negation, and `None` where the formula counts both ways.
    pub(super) fn formula(&mut self, node: &Node<'s>, positive: Option<bool>) -> Result<Expr> {
        let levels = if let Kind::Quantified { names, .. } = &node.kind { names.len() } else { 1 };
        self.depth = deeper(self.depth + levels - 1, node.span)?;
        let expr = self.lower(node, positive)?;
        self.depth -= levels;
        Ok(Expr { span: node.span, ..expr })
    }

    pub(super) fn term(&mut self, node: &Node<'s>) -> Result<Expr> {
        self.formula(node, None)
    }

    fn lower(&mut self, node: &Node<'s>, positive: Option<bool>) -> Result<Expr> {
        let (span, negative) = (node.span, positive.map(|positive| !positive));
        Ok(match &node.kind {
            Kind::Truth(value) => Expr::boolean(*value, span),
            Kind::Integer(value) => Expr::integer(*value, span),
            Kind::Real(is_negative, digits) => {
                let whole = digits.trim_end_matches('0').strip_suffix('.');
                let cause = "paramcheck reads only the real numbers that are whole; scale the model's constants";
                let value = integer(whole.ok_or_else(|| Diagnostic::unsupported(span, cause))?, span)?;
                self.model.reals.get_or_insert(span);
                Expr::integer(if *is_negative { -value } else { value }, span)
            }
            Kind::Name(name, indices) => self.name(*name, indices)?,
            Kind::Arithmetic(op, pair) => {
                Expr::binary(*op, self.term_of(&pair[0], TypeId::INTEGER)?, self.term_of(&pair[1], TypeId::INTEGER)?)
            }
            Kind::Compare(op, pair) => self.compare(*op, pair, span)?,
            Kind::Not(body) => self.formula(body, negative)?.negated(),
            Kind::Join(op, parts) => {
                Expr::join(*op, parts.iter().map(|part| self.formula(part, positive)).collect::<Result<_>>()?, span)
            }
            Kind::Implies(pair) => {
                Expr::binary(Binary::Implies, self.formula(&pair[0], negative)?, self.formula(&pair[1], positive)?)
            }
            Kind::Equivalent(pair) => {
                Expr::binary(Binary::Equal, self.formula(&pair[0], None)?, self.formula(&pair[1], None)?)
            }
            Kind::If(parts) => {
                let mut part = |at: usize, positive| self.formula(&parts[at], positive).map(Box::new);
                Expr::new(
                    ExprKind::Conditional(part(0, None)?, part(1, positive)?, part(2, positive)?),
                    TypeId::BOOL,
                    span,
                )
            }
            Kind::Quantified { quantifier, others, names, body } => {
                let (outer, exists) = (self.scope.len(), *quantifier == Quantifier::Exists);
                let binders = self.bind_processes(names)?;
                let bound: Vec<_> = binders.iter().map(|binder| self.local(binder.local)).collect();
                let others = *others || (self.in_claim && positive == Some(exists));
                let apart = distinct(if others { &self.parameters } else { &[] }, &bound);
                let mut body = self.formula(body, positive)?;
                self.scope.truncate(outer);
                if !apart.is_empty() {
                    let op = if exists { Binary::And } else { Binary::Implies };
                    body = Expr::binary(op, Expr::join(Binary::And, apart, span), body);
                }
                quantified(*quantifier, binders, body, span)
            }
            Kind::Apply(name, arguments) => self.apply(*name, arguments, positive)?,
        })
    }

    fn apply(&mut self, name: Name<'s>, arguments: &[Node<'s>], positive: Option<bool>) -> Result<Expr> {
        let Some(&predicate) = self.predicates.get(name.text) else {
            return Err(unknown("predicate", name, self.predicates.keys().copied()));
        };
        if predicate.formula.span.end > name.span.start {
            return Err(Diagnostic::error(name.span, format!("`{}` is applied before it is defined", name.text)));
        }
        if arguments.len() != predicate.parameters.len() {
            let count = predicate.parameters.len();
            return Err(Diagnostic::error(name.span, format!("`{}` takes {count} argument(s)", name.text)));
        }
        self.refer(name.span, predicate.span, |_| format!("predicate {}", name.text));
        self.spend((predicate.formula.span.end - predicate.formula.span.start) as usize / 4 + 1, name.span)?;
        let values: Vec<_> = arguments.iter().map(|argument| self.term(argument)).collect::<Result<_>>()?;
        let outer = self.scope.len();
        self.scope.extend(predicate.parameters.iter().copied().zip(values));
        let body = self.formula(&predicate.formula, positive)?;
        self.scope.truncate(outer);
        Ok(body)
    }

    fn spend(&mut self, nodes: usize, span: Span) -> Result<()> {
        let refuse = || Diagnostic::error(span, format!("predicates expand past the limit of {MAX_EXPANSION} nodes"));
        self.fuel = self.fuel.checked_sub(nodes).ok_or_else(refuse)?;
        Ok(())
    }

    fn compare(&mut self, op: Binary, pair: &[Node<'s>; 2], span: Span) -> Result<Expr> {
        let a = self.term(&pair[0])?;
        let b = self.term_of(&pair[1], a.ty)?;
        if !matches!(op, Binary::Equal | Binary::NotEqual) && a.ty != TypeId::INTEGER {
            return self.ordered(op, a, b, span);
        }
        Ok(Expr::binary(op, a, b))
    }

    /// The type as the model's author sees it: outside identities are of type `proc`.
    fn sort(&self, ty: TypeId) -> TypeId {
        if matches!(self.model[ty].kind, TypeKind::Union(_)) { self.process } else { ty }
    }

    pub(super) fn term_of(&mut self, node: &Node<'s>, ty: TypeId) -> Result<Expr> {
        let term = self.term(node)?;
        self.expect(term, ty)
    }

    fn expect(&self, term: Expr, ty: TypeId) -> Result<Expr> {
        if self.sort(term.ty) == self.sort(ty) {
            return Ok(term);
        }
        let [found, expected] = [term.ty, ty].map(|ty| self.model.type_name(self.sort(ty)));
        Err(Diagnostic::error(term.span, format!("this has type `{found}`, but `{expected}` is expected")))
    }

    fn name(&mut self, name: Name<'s>, indices: &[Name<'s>]) -> Result<Expr> {
        if !name.text.starts_with(|first: char| first.is_ascii_uppercase()) {
            return self.bound_name(name);
        }
        match self.symbol(name)? {
            Symbol::Constructor(ty, value) if indices.is_empty() => {
                Ok(Expr::new(ExprKind::Literal(value), ty, name.span))
            }
            Symbol::Constructor(..) => Err(Diagnostic::error(name.span, format!("`{}` is not an array", name.text))),
            Symbol::Variable(global) => {
                let place = self.place(global, name, indices)?;
                Ok(self.old_value(global, place))
            }
        }
    }

    /// A lower-case name, or a numbered process.
    fn bound_name(&mut self, name: Name<'s>) -> Result<Expr> {
        let span = name.span;
        if let Some(digits) = name.text.strip_prefix('#') {
            let number = integer(digits, span)?;
            if !(1..=self.fixed_count.unwrap_or(0)).contains(&number) {
                return Err(Diagnostic::error(span, format!("`{}` is not within `number_procs`", name.text)));
            }
            return Ok(Expr::new(ExprKind::Literal(number - 1), self.process, span));
        }
        let Some((declared, value)) = self.scope.iter().rfind(|(bound, _)| bound.text == name.text).cloned() else {
            return Err(unknown("name", name, self.scope.iter().map(|(bound, _)| bound.text)));
        };
        let mut nodes = 0;
        value.walk(&mut |_| nodes += 1);
        deeper(self.depth + nodes, span)?;
        self.spend(nodes - 1, span)?;
        self.refer(span, declared.span, |model| format!("{}: {}", name.text, model.type_name(value.ty)));
        Ok(Expr { span, ..value })
    }

    /// One cell of a variable.
    pub(super) fn place(&mut self, global: GlobalId, name: Name<'s>, indices: &[Name<'s>]) -> Result<Expr> {
        let refuse =
            |how: &str| Err(Diagnostic::error(name.span, format!("`{}` is given too {how} indices", name.text)));
        let mut place = Expr::new(ExprKind::Global(global), self.model[global].ty, name.span);
        for &index in indices {
            let TypeKind::Array { element, .. } = self.model[place.ty].kind else { return refuse("many") };
            let index = self.bound_name(index).and_then(|index| self.expect(index, self.process))?;
            if !matches!(index.kind, ExprKind::Local(_) | ExprKind::Literal(_)) || index.ty != self.process {
                return Err(Diagnostic::error(index.span, "an index must be a process parameter"));
            }
            let span = name.span.to(index.span);
            place = Expr::new(ExprKind::Index(Box::new(place), Box::new(index)), element, span);
        }
        if self.model[place.ty].is_scalar() { Ok(place) } else { refuse("few") }
    }
}

/// The variable that a place is in, and its indices in order.
pub fn split_place(place: &Expr) -> Option<(GlobalId, Vec<&Expr>)> {
    match &place.kind {
        ExprKind::Global(global) => Some((*global, Vec::new())),
        ExprKind::Index(base, index) => {
            let (global, mut indices) = split_place(base)?;
            indices.push(index);
            Some((global, indices))
        }
        _ => None,
    }
}
