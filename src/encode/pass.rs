//! The walk that every pass shares, and questions about flat code.

use super::place::{Leaf, Root};
use super::work::Work;
use crate::model::{Block, Expr, ExprKind, Function, FunctionId, LocalId, Model, Predicate, Prefix, PropertyKind};
use crate::model::{Rule, Stmt, StmtKind};

/// Rewrites a flat model. By default each method only visits the parts of its argument.
pub trait Pass {
    fn work(&mut self) -> &mut Work;

    fn expr(&mut self, expr: &mut Expr) {
        self.operands(expr);
    }

    fn statement(&mut self, statement: Stmt, out: &mut Block) {
        out.push(self.parts(statement));
    }

    fn block(&mut self, block: Block) -> Block {
        let mut out = Vec::with_capacity(block.len());
        block.into_iter().for_each(|statement| self.statement(statement, &mut out));
        out
    }

    /// Rewrites a copy, since the cases of a rule share their functions.
    fn function(&mut self, id: FunctionId) -> FunctionId {
        let function = self.work().model[id].clone();
        let function = Function { body: self.block(function.body), ..function };
        self.work().model.add_function(function)
    }

    fn operands(&mut self, expr: &mut Expr) {
        expr.operands_mut().into_iter().for_each(|operand| self.expr(operand));
        if let ExprKind::Call(id, _) = &mut expr.kind {
            *id = self.function(*id);
        }
    }

    fn parts(&mut self, mut statement: Stmt) -> Stmt {
        let (expressions, blocks) = statement.parts_mut();
        expressions.into_iter().for_each(|expr| self.expr(expr));
        blocks.into_iter().for_each(|block| *block = self.block(std::mem::take(block)));
        if let StmtKind::Call(id, _) = &mut statement.kind {
            *id = self.function(*id);
        }
        statement
    }

    fn start(&mut self, start: &mut Rule) {
        self.rule(start);
    }

    fn rule(&mut self, rule: &mut Rule) {
        self.rule_parts(rule);
    }

    fn rule_parts(&mut self, rule: &mut Rule) {
        prefix_operands(&mut rule.prefix).chain(&mut rule.guard).for_each(|expr| self.expr(expr));
        rule.body = self.block(std::mem::take(&mut rule.body));
    }

    fn predicate(&mut self, predicate: &mut Predicate) {
        self.expr(&mut predicate.condition);
    }

    /// Rewrites the whole model. A hint that the pass refuses is left out.
    fn run(&mut self) {
        let mut starts = std::mem::take(&mut self.work().model.starts);
        starts.iter_mut().for_each(|start| self.start(start));
        self.work().model.starts = starts;
        let mut rules = std::mem::take(&mut self.work().model.rules);
        rules.iter_mut().for_each(|rule| self.rule(rule));
        self.work().model.rules = rules;
        let mut assumptions = std::mem::take(&mut self.work().model.assumptions);
        assumptions.iter_mut().for_each(|assumption| self.predicate(assumption));
        self.work().model.assumptions = assumptions;
        for at in 0..self.work().model.properties.len() {
            let mut kind = std::mem::replace(&mut self.work().model.properties[at].kind, PropertyKind::Assertion);
            predicate_of(&mut kind).into_iter().for_each(|predicate| self.predicate(predicate));
            self.work().model.properties[at].kind = kind;
        }
        if let Some(condition) = self.work().model.valid_end.take() {
            let mut end = Predicate { prefix: Vec::new(), condition };
            self.predicate(&mut end);
            self.work().model.valid_end = Some(end.condition);
        }
        let mut hints = std::mem::take(&mut self.work().model.hints);
        hints.retain_mut(|hint| {
            let known = self.work().refusals.len();
            predicate_of(&mut hint.kind).into_iter().for_each(|predicate| self.predicate(predicate));
            self.work().refusals.split_off(known).is_empty()
        });
        self.work().model.hints = hints;
    }
}

fn predicate_of(kind: &mut PropertyKind) -> Option<&mut Predicate> {
    match kind {
        PropertyKind::Invariant(predicate) | PropertyKind::Liveness(predicate) => Some(predicate),
        _ => None,
    }
}

fn prefix_operands(prefix: &mut [Prefix]) -> impl Iterator<Item = &mut Expr> {
    prefix.iter_mut().flat_map(|entry| match entry {
        Prefix::Parameter(binder) => binder.domain.operands_mut(),
        Prefix::Alias(_, expr) => vec![expr],
    })
}

/// Takes the outermost expressions and blocks of a rule, a predicate or a function.
pub type VisitCode<'a> = dyn FnMut(Vec<&mut Expr>, Vec<&mut Block>) + 'a;

impl Model {
    /// Visits all the code that a proof or a search for bugs runs.
    pub(super) fn for_each_code(&mut self, visit: &mut VisitCode) {
        for rule in self.starts.iter_mut().chain(&mut self.rules) {
            visit(prefix_operands(&mut rule.prefix).chain(&mut rule.guard).collect(), vec![&mut rule.body]);
        }
        let claims =
            self.properties.iter_mut().chain(&mut self.hints).filter_map(|claim| predicate_of(&mut claim.kind));
        for Predicate { prefix, condition } in claims.chain(&mut self.assumptions) {
            visit(prefix_operands(prefix).chain([condition]).collect(), Vec::new());
        }
        visit(
            self.valid_end.iter_mut().collect(),
            self.functions.iter_mut().map(|function| &mut function.body).collect(),
        );
    }
}

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Expr(&'a Expr),
    Stmt(&'a Stmt),
}

impl Work {
    /// Visits a node and all that it runs, the bodies of its calls included, outermost first.
    pub fn visit<'a>(&'a self, node: Node<'a>, visit: &mut dyn FnMut(Node<'a>)) {
        visit(node);
        let (operands, mut blocks) = match node {
            Node::Expr(expr) => (expr.operands(), Vec::new()),
            Node::Stmt(statement) => statement.parts(),
        };
        if let Node::Expr(Expr { kind: ExprKind::Call(id, _), .. })
        | Node::Stmt(Stmt { kind: StmtKind::Call(id, _), .. }) = node
        {
            blocks.push(&self.model[*id].body);
        }
        operands.into_iter().for_each(|operand| self.visit(Node::Expr(operand), visit));
        blocks.into_iter().flatten().for_each(|statement| self.visit(Node::Stmt(statement), visit));
    }

    pub fn visit_rule<'a>(&'a self, rule: &'a Rule, visit: &mut dyn FnMut(Node<'a>)) {
        let operands = rule.parameters().flat_map(|binder| binder.domain.operands()).chain(&rule.guard);
        operands.map(Node::Expr).chain(rule.body.iter().map(Node::Stmt)).for_each(|node| self.visit(node, visit));
    }

    pub fn visit_model<'a>(&'a self, visit: &mut dyn FnMut(Node<'a>)) {
        let model = &self.model;
        model.starts.iter().chain(&model.rules).for_each(|rule| self.visit_rule(rule, visit));
        let claims = model.properties.iter().chain(&model.hints).filter_map(|claim| match &claim.kind {
            PropertyKind::Invariant(predicate) | PropertyKind::Liveness(predicate) => Some(predicate),
            _ => None,
        });
        let conditions = claims.chain(&model.assumptions).map(|predicate| &predicate.condition).chain(&model.valid_end);
        conditions.for_each(|condition| self.visit(Node::Expr(condition), visit));
    }

    pub fn finds<'a>(&'a self, node: Node<'a>, mut is_it: impl FnMut(Node<'a>) -> bool) -> bool {
        let mut found = false;
        self.visit(node, &mut |inner| found = found || is_it(inner));
        found
    }

    pub fn mentions(&self, expr: &Expr, local: LocalId) -> bool {
        self.finds(Node::Expr(expr), |node| matches!(node, Node::Expr(inner) if inner.as_local() == Some(local)))
    }

    /// The places that a node changes, apart from the locals that it declares.
    pub fn writes<'a>(&'a self, node: Node<'a>) -> Vec<&'a Expr> {
        let (mut own, mut places) = (Vec::new(), Vec::new());
        self.visit(node, &mut |inner| match inner {
            Node::Stmt(Stmt { kind: StmtKind::Let(local, _), .. }) => own.push(Root::Local(*local)),
            Node::Stmt(statement) => places.extend(statement.target()),
            Node::Expr(_) => {}
        });
        places.retain(|place| Leaf::of(place).is_none_or(|leaf| !own.contains(&leaf.root)));
        places
    }

    /// The statements of a function and its result, if it returns only at its end.
    pub fn straight(&self, id: FunctionId) -> Option<(&[Stmt], Option<&Expr>)> {
        let (statements, result) = match &self.model[id].body[..] {
            [statements @ .., Stmt { kind: StmtKind::Return(result), .. }] => (statements, result.as_ref()),
            statements => (statements, None),
        };
        let mut returns = false;
        statements
            .iter()
            .for_each(|statement| statement.walk(&mut |inner| returns |= matches!(inner.kind, StmtKind::Return(_))));
        (!returns).then_some((statements, result))
    }

    /// Whether evaluating this more often, or at another moment, can do no more than raise a
    /// run-time error or break a side condition.
    pub fn is_pure(&self, expr: &Expr) -> bool {
        let is_felt = |node| match node {
            Node::Stmt(Stmt { kind: StmtKind::Assert(_, property), .. }) => {
                !property.is_built_in() && !self.is_condition(*property)
            }
            Node::Stmt(statement) => matches!(statement.kind, StmtKind::Assume(_) | StmtKind::Choose(_)),
            Node::Expr(_) => false,
        };
        self.writes(Node::Expr(expr)).is_empty() && !self.finds(Node::Expr(expr), is_felt)
    }
}

/// Puts a value in place of a local that nothing assigns.
pub struct Substitute<'w> {
    pub work: &'w mut Work,
    pub local: LocalId,
    pub value: Expr,
}

impl Pass for Substitute<'_> {
    fn work(&mut self) -> &mut Work {
        self.work
    }

    fn expr(&mut self, expr: &mut Expr) {
        if expr.as_local() == Some(self.local) {
            *expr = Expr { span: expr.span, ..self.value.clone() };
        } else {
            self.operands(expr);
        }
    }
}

impl Work {
    pub fn substituted(&mut self, mut expr: Expr, local: LocalId, value: Expr) -> Expr {
        Substitute { work: self, local, value }.expr(&mut expr);
        expr
    }
}
