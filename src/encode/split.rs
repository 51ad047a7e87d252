//! Splits rules into cases that together do what the rule did, so that each names few processes.

use super::pass::{Node, Pass, Substitute};
use super::simplify;
use super::syntax::{assume, cast, literal, quantified};
use super::work::Work;
use crate::model::{Binary, Binder, Block, Domain, Expr, ExprKind, Function, FunctionId, Prefix, Quantifier, Rule};
use crate::model::{Stmt, StmtKind, TypeId, TypeKind, Unary};

/// The most cases of one rule, in each of the two kinds of split.
const MAX_CASES: usize = 64;

/// Splits each parameter, loop and quantifier over a union into one for each member.
pub fn unions(work: &mut Work) {
    work.split_rules(|work, mut rule| {
        let mut used = Vec::new();
        work.visit_rule(&rule, &mut |node| {
            if let Node::Expr(expr) = node {
                used.extend(expr.as_local());
            }
        });
        rule.prefix.retain(|entry| !matches!(entry, Prefix::Parameter(Binder { local, domain: Domain::Type }) if !used.contains(local)));
        let mut cases = vec![rule.clone()];
        for (at, binder) in rule.parameters().enumerate().collect::<Vec<_>>().into_iter().rev() {
            let Some(members) = members(work, binder).filter(|members| members.len() * cases.len() <= MAX_CASES) else { continue };
            let pairs = cases.iter().flat_map(|case| members.iter().map(move |member| (case.clone(), member.clone())));
            let case = |(mut case, (own, value)): (Rule, Member)| {
                case.prefix.splice(at..=at, own.map(Prefix::Parameter));
                Substitute { work, local: binder.local, value }.rule(&mut case);
                case
            };
            cases = pairs.map(case).collect();
        }
        cases
    });
    Unions(work).run();
}

/// A binder over one member of a union, unless that has a single value, and its value in the union.
type Member = (Option<Binder>, Expr);

fn members(work: &mut Work, binder: &Binder) -> Option<Vec<Member>> {
    let local = work.model[binder.local].clone();
    let (TypeKind::Union(members), Domain::Type) = (work.model[local.ty].kind.clone(), &binder.domain) else {
        return None;
    };
    let member = |member: TypeId| match &work.model[member].kind {
        TypeKind::Enum(names) if names.len() == 1 => (None, cast(literal(member, 0, local.span), local.ty)),
        _ => {
            let (binder, value) = work.binder(&local.name, member, local.span);
            (Some(binder), cast(value, local.ty))
        }
    };
    Some(members.into_iter().map(member).collect())
}

struct Unions<'w>(&'w mut Work);

impl Pass for Unions<'_> {
    fn work(&mut self) -> &mut Work {
        self.0
    }

    /// Only counts are split. The other quantifiers stop early, and `lower` takes them as they are.
    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
        if let ExprKind::Quantified(quantifier, binder, body) = &expr.kind
            && (*quantifier == Quantifier::Count || self.0.finds(Node::Expr(body), reads_collection))
            && let Some(members) = members(self.0, binder)
        {
            let part = |(own, value): Member| {
                let body = self.0.substituted((**body).clone(), binder.local, value);
                match own {
                    Some(own) => quantified(*quantifier, own, body),
                    None if *quantifier == Quantifier::Count => super::syntax::one_if(body),
                    None => body.negated().negated(),
                }
            };
            let op = match quantifier {
                Quantifier::Forall => Binary::And,
                Quantifier::Exists => Binary::Or,
                Quantifier::Count => Binary::Add,
            };
            *expr = Expr { span: expr.span, ..Expr::join(op, members.into_iter().map(part).collect(), expr.span) };
        }
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        let statement = self.parts(statement);
        if let StmtKind::For(binder, body) = &statement.kind
            && let Some(members) = members(self.0, binder)
        {
            for (own, value) in members {
                let body = Substitute { work: self.0, local: binder.local, value }.block(body.clone());
                out.extend(super::syntax::for_each(own, body, statement.span));
            }
        } else {
            out.push(statement);
        }
    }
}

fn reads_collection(node: Node) -> bool {
    match node {
        Node::Expr(Expr { kind: ExprKind::Quantified(_, binder, _), .. }) => binder.slots().is_some(),
        Node::Expr(expr) => expr.length_of().is_some(),
        Node::Stmt(_) => false,
    }
}

/// Gives each branch that sends, counts or speaks of all processes a rule of its own.
pub fn branches(work: &mut Work) {
    work.split_rules(|work, rule| {
        let (mut open, mut done) = (Vec::from_iter(simplify::rule(work, rule)), Vec::new());
        while let Some(mut rule) = open.pop() {
            match cases(work, &rule.body).filter(|cases| open.len() + done.len() + cases.len() <= MAX_CASES) {
                Some(cases) => {
                    rule.body.clear();
                    open.extend(
                        cases.into_iter().rev().filter_map(|body| simplify::rule(work, Rule { body, ..rule.clone() })),
                    );
                }
                None => {
                    // What fails has no next state, so the lemmas need not hold after it.
                    if let Some(Stmt { kind: StmtKind::Assert(condition, _), .. }) = rule.body.last()
                        && condition.as_literal() == Some(0)
                    {
                        rule.body.push(assume(condition.clone()));
                    }
                    done.push(rule);
                }
            }
        }
        done
    });
}

/// The block with each outcome assumed of its first such `if`. That `if` is outside all
/// loops, so it runs at most once and each run of the block is a run of some case.
fn cases(work: &mut Work, block: &[Stmt]) -> Option<Vec<Block>> {
    block.iter().enumerate().find_map(|(at, statement)| {
        let cases = call_cases(work, statement).or_else(|| branch_cases(work, statement))?;
        Some(cases.into_iter().map(|case| [&block[..at], &case, &block[at + 1..]].concat()).collect())
    })
}

fn branch_cases(work: &Work, statement: &Stmt) -> Option<Vec<Block>> {
    let StmtKind::If(branches, otherwise) = &statement.kind else { return None };
    let is_weighty = |node: Node| match node {
        Node::Stmt(inner) => matches!(inner.kind, StmtKind::Insert(..) | StmtKind::For(..)),
        Node::Expr(expr) => matches!(expr.kind, ExprKind::Quantified(..)) || work.is_counter(expr.ty),
    };
    let tests_all = branches.iter().any(|(condition, _)| work.finds(Node::Expr(condition), is_weighty));
    let has_work = |block: &Block| block.iter().any(|inner| work.finds(Node::Stmt(inner), is_weighty));
    if !tests_all && !branches.iter().map(|(_, block)| block).chain([otherwise]).any(has_work) {
        return None;
    }
    // The branches of a long `switch` that do little stay together.
    let is_apart = |block: &Block| tests_all || branches.len() == 1 || has_work(block);
    let (mut cases, mut passed) = (Vec::new(), Vec::new());
    for (condition, block) in branches {
        cases.extend(is_apart(block).then(|| [&passed[..], &[assume(condition.clone())], block].concat()));
        passed.push(assume(condition.clone().negated()));
    }
    cases.extend(is_apart(otherwise).then(|| [&passed[..], otherwise].concat()));
    if cases.len() <= branches.len() {
        let mut rest = statement.clone();
        for block in rest.parts_mut().1.into_iter().filter(|block| is_apart(block)) {
            *block = vec![assume(Expr::boolean(false, statement.span))];
        }
        cases.push(vec![rest]);
    }
    Some(cases)
}

/// The cases of the call that a statement starts with.
fn call_cases(work: &mut Work, statement: &Stmt) -> Option<Vec<Block>> {
    let mut statement = statement.clone();
    let function = work.model[*leading_call(&mut statement)?].clone();
    let bodies = cases(work, &function.body)?;
    let case = |body| {
        *leading_call(&mut statement)? = work.model.add_function(Function { body, ..function.clone() });
        Some(vec![statement.clone()])
    };
    bodies.into_iter().map(case).collect()
}

fn leading_call(statement: &mut Stmt) -> Option<&mut FunctionId> {
    let mut expr = match &mut statement.kind {
        StmtKind::Call(id, _) => return Some(id),
        StmtKind::If(branches, _) => &mut branches.first_mut()?.0,
        StmtKind::Let(_, value)
        | StmtKind::Assign(_, value)
        | StmtKind::Return(Some(value))
        | StmtKind::Assume(value) => value,
        _ => return None,
    };
    loop {
        match &mut expr.kind {
            ExprKind::Call(id, _) => return Some(id),
            ExprKind::Unary(Unary::Not, first) | ExprKind::Convert(first) | ExprKind::Binary(_, first, _) => {
                expr = first
            }
            _ => return None,
        }
    }
}
