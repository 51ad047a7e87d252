//! The model that the passes rewrite, and what they have learnt and assumed so far.
//!
//! After `inline` the model is *flat*. It has no aliases, and no rule returns. A function has no
//! parameters: it is a block inside an expression, and may use the locals around its call.
//! Wherever a value is stored, returned or used as an index, it has exactly the type required.

use super::syntax::{assert, cast, is_defined, literal};
use super::{Condition, Refusal, Refused};
use crate::analysis::roles::infer_size;
use crate::analysis::sizes::{Dependence, Line, constants_of};
use crate::model::{
    Binder, Block, Bound, ConstantId, Domain, Expr, ExprKind, Function, FunctionId, Global, GlobalId, Local,
};
use crate::model::{LocalId, Model, PropertyId, PropertyKind, Rule, Stmt, StmtKind, TypeId, TypeKind, Value};
use crate::source::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most values of a set's elements, or of the keys of a class that are no processes.
pub const MAX_LISTED: u64 = 1024;

#[derive(Clone)]
pub struct Work {
    pub model: Model,
    pub process: TypeId,
    pub size: ConstantId,
    /// For each rule, the position of the user's rule that it comes from.
    pub origins: Vec<usize>,
    pub conditions: Vec<(PropertyId, Condition)>,
    pub refusals: Refused,
    pub is_exact: bool,
    /// The constants whose values were folded into the code.
    pub folded: BTreeSet<ConstantId>,
    /// The locals that hold a process named by the message that a rule takes.
    pub senders: FxHashSet<LocalId>,
    /// The types that are counters although they do not grow, each with the type that it copies.
    pub twins: FxHashMap<TypeId, TypeId>,
    /// The user's assertions that the encoding is right only with, so that every proof must cover them.
    pub relied_on: BTreeSet<PropertyId>,
    asked: Vec<PropertyId>,
    /// Each constant as a function of N, and whether it depends on N.
    constants: Vec<(Option<Line>, bool)>,
}

impl Work {
    pub fn new(model: &Model) -> Result<Self, Refused> {
        let refuse = |cause| vec![Refusal { cause, remedy: "size the process type by a constant" }];
        let Some((process, size)) = infer_size(model).map_err(refuse)? else {
            let span = model.globals.first().map(|global| global.span).unwrap_or_default();
            return Err(refuse(Diagnostic::unsupported(span, "networks or counters with no process type that varies")));
        };
        let dependence = Dependence::new(model, Some(size));
        let constants = (0..model.constants.len()).map(|at| {
            let constant = Expr::new(ExprKind::Constant(ConstantId::new(at)), TypeId::INTEGER, Span::default());
            (dependence.line(&constant), dependence.varies(&constant))
        });
        Ok(Work {
            model: Model { process_type: Some(process), ..model.clone() },
            process,
            size,
            origins: (0..model.rules.len()).collect(),
            conditions: Vec::new(),
            refusals: Vec::new(),
            is_exact: true,
            folded: BTreeSet::new(),
            senders: FxHashSet::default(),
            twins: FxHashMap::default(),
            relied_on: BTreeSet::from([PropertyId::RANGE, PropertyId::UNDEFINED]),
            asked: model.property_ids().collect(),
            constants: constants.collect(),
        })
    }

    /// Drops what a proof of these properties has no use for: priorities, and claims about runs.
    pub fn ask(&mut self, asked: &[PropertyId]) {
        self.asked = asked.to_vec();
        for (property, id) in self.model.properties.iter_mut().zip((0..).map(PropertyId::new)) {
            if matches!(property.kind, PropertyKind::Liveness(_)) && !asked.contains(&id) {
                property.kind = PropertyKind::Cover(None);
            }
        }
        for rule in &mut self.model.rules {
            self.is_exact &= std::mem::take(&mut rule.priority) == 0;
        }
        self.model.processes = Default::default();
    }

    /// Keeps the checks of a property that the encoding relies on, whether or not the user asks for it.
    pub fn insist_on(&mut self, property: PropertyId) {
        if !self.is_asked(property) {
            self.asked.push(property);
        }
    }

    pub fn is_asked(&self, property: PropertyId) -> bool {
        self.asked.contains(&property)
    }

    pub fn is_condition(&self, property: PropertyId) -> bool {
        self.conditions.iter().any(|(id, _)| *id == property)
    }

    pub fn refuse(&mut self, span: Span, construct: impl Into<String>, remedy: &'static str) {
        if self.refusals.iter().all(|known| known.cause.span != Some(span)) {
            self.refusals.push(Refusal { cause: Diagnostic::unsupported(span, construct), remedy });
        }
    }

    pub fn verdict(&self) -> Result<(), Refused> {
        if self.refusals.is_empty() { Ok(()) } else { Err(self.refusals.clone()) }
    }

    /// The statement that checks a side condition.
    pub fn require(&mut self, holds: Expr, condition: Condition) -> Stmt {
        let known = self.conditions.iter().find(|(_, known)| *known == condition).map(|(id, _)| *id);
        let id = known.unwrap_or_else(|| {
            let id = self.model.add_property(condition.to_string(), PropertyKind::Assertion, holds.span);
            self.conditions.push((id, condition));
            id
        });
        assert(holds, id)
    }

    pub fn dependence(&self) -> Dependence<'_> {
        Dependence::new(&self.model, Some(self.size))
    }

    /// A constant expression as a function of N, if it is linear.
    pub fn line(&self, expr: &Expr) -> Option<Line> {
        match &expr.kind {
            ExprKind::Literal(value) => Some(Line { slope: 0, offset: *value }),
            ExprKind::Constant(id) => self.constants[id.index()].0,
            ExprKind::Unary(..) | ExprKind::Binary(..) => self.dependence().line(expr),
            _ => None,
        }
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        let mut varies = false;
        expr.walk(&mut |inner| varies |= matches!(inner.kind, ExprKind::Constant(id) if self.constants[id.index()].1));
        varies
    }

    /// The bounds of a range.
    pub fn limits(&self, ty: TypeId) -> Option<(Line, Line)> {
        let TypeKind::Range { low, high } = &self.model[ty].kind else { return None };
        self.line(&low.expr).zip(self.line(&high.expr))
    }

    /// Whether a scalar type has the same values at every N.
    pub fn is_fixed(&self, ty: TypeId) -> bool {
        match &self.model[ty].kind {
            TypeKind::Range { low, high } => !self.varies(&low.expr) && !self.varies(&high.expr),
            TypeKind::Scalarset { size, .. } => !self.varies(&size.expr),
            TypeKind::Union(members) => members.iter().all(|&member| self.is_fixed(member)),
            _ => true,
        }
    }

    /// Whether a type is fixed, and has few enough values to give each a variable or a case.
    pub fn is_listable(&self, ty: TypeId) -> bool {
        self.is_fixed(ty) && (1..=MAX_LISTED).contains(&self.model[ty].count)
    }

    /// Whether this is the process type, or a range with its bounds.
    pub fn is_process(&self, ty: TypeId) -> bool {
        ty == self.process || self.limits(ty).is_some_and(|limits| Some(limits) == self.limits(self.process))
    }

    pub fn has_processes(&self, ty: TypeId) -> bool {
        self.model.members(ty).into_iter().any(|(member, _)| self.is_process(member))
    }

    /// Whether this is a range that grows with N, and is not the process type.
    pub fn grows(&self, ty: TypeId) -> bool {
        self.model[ty].is_numeric() && !self.is_fixed(ty) && !self.is_process(ty)
    }

    /// That a value, of a type that has processes, is one.
    pub fn names_process(&self, value: Expr) -> Expr {
        match self.model[value.ty].kind {
            TypeKind::Union(_) => {
                let span = value.span;
                Expr::new(ExprKind::IsMember(Box::new(value), self.process), TypeId::BOOL, span)
            }
            _ => is_defined(value),
        }
    }

    pub fn add_type(&mut self, kind: TypeKind, span: Span) -> TypeId {
        self.model.add_type(None, kind, span).unwrap_or_else(|cause| {
            self.refuse(span, cause.message, "make this type smaller");
            TypeId::BOOL
        })
    }

    pub fn range(&mut self, low: Value, high: Value, span: Span) -> TypeId {
        self.add_type(TypeKind::Range { low: Bound::fixed(low, span), high: Bound::fixed(high, span) }, span)
    }

    pub fn add_global(&mut self, mut name: String, ty: TypeId, span: Span) -> GlobalId {
        while self.model.globals.iter().any(|global| global.name == name) {
            name.push('\'');
        }
        self.model.globals.push(Global { name, ty, offset: 0, span });
        GlobalId::new(self.model.globals.len() - 1)
    }

    /// Every value of a type that is the same at every N.
    pub fn literals(&mut self, ty: TypeId, span: Span) -> Vec<Expr> {
        let members = self.model.members(ty);
        self.folded.extend(members.iter().flat_map(|&(member, _)| constants_of(&self.model, member)));
        let values =
            members.into_iter().flat_map(|(member, _)| self.model[member].values().map(move |value| (member, value)));
        values.map(|(member, value)| cast(literal(member, value, span), ty)).collect()
    }

    /// A part of a record. The other parts of one that is written out are not evaluated.
    pub fn project(&self, record: Expr, fields: &[usize]) -> Expr {
        fields.iter().fold(record, |mut record, &at| match &mut record.kind {
            ExprKind::Compose(parts) => parts.swap_remove(at),
            ExprKind::Undefined => Expr { kind: ExprKind::Undefined, ..self.field(record, at) },
            _ => self.field(record, at),
        })
    }

    pub fn global(&self, id: GlobalId, span: Span) -> Expr {
        Expr::new(ExprKind::Global(id), self.model[id].ty, span)
    }

    pub fn local(&self, id: LocalId, span: Span) -> Expr {
        Expr::new(ExprKind::Local(id), self.model[id].ty, span)
    }

    /// A new variable over a whole type.
    pub fn binder(&mut self, name: &str, ty: TypeId, span: Span) -> (Binder, Expr) {
        let local = self.model.add_local(Local { name: name.into(), ty, span });
        (Binder { local, domain: Domain::Type }, self.local(local, span))
    }

    /// A new local that starts as a copy of the value.
    pub fn bind(&mut self, name: &str, value: Expr, out: &mut Block) -> Expr {
        let (span, (binder, local)) = (value.span, self.binder(name, value.ty, value.span));
        out.push(StmtKind::Let(binder.local, value).at(span));
        local
    }

    /// Evaluates an index now, as indexing with it would.
    pub fn pin(&mut self, index: Expr, out: &mut Block) -> Expr {
        let pinned = self.bind("index", index, out);
        out.push(assert(is_defined(pinned.clone()), PropertyId::UNDEFINED));
        pinned
    }

    pub fn field(&self, record: Expr, at: usize) -> Expr {
        let TypeKind::Record(fields) = &self.model[record.ty].kind else { unreachable!("only a record has fields") };
        let (ty, span) = (fields[at].ty, record.span);
        Expr::new(ExprKind::Field(Box::new(record), at), ty, span)
    }

    pub fn element(&self, array: Expr, at: Expr) -> Expr {
        let TypeKind::Array { index, element } = self.model[array.ty].kind else { unreachable!("this is an array") };
        let span = array.span;
        Expr::new(ExprKind::Index(Box::new(array), Box::new(cast(at, index))), element, span)
    }

    pub fn function(
        &mut self,
        parameters: Vec<LocalId>,
        body: Block,
        result: Option<TypeId>,
        span: Span,
    ) -> FunctionId {
        self.model.add_function(Function { name: "block".into(), parameters, result, body, span })
    }

    /// The expression that runs some statements, and then has a value.
    pub fn after(&mut self, mut body: Block, value: Expr) -> Expr {
        if body.is_empty() {
            return value;
        }
        let (ty, span) = (value.ty, value.span);
        body.push(StmtKind::Return(Some(value)).at(span));
        Expr::new(ExprKind::Call(self.function(Vec::new(), body, Some(ty), span), Vec::new()), ty, span)
    }

    /// Puts the cases of each rule in its place.
    pub fn split_rules(&mut self, mut cases: impl FnMut(&mut Work, Rule) -> Vec<Rule>) {
        let rules = std::mem::take(&mut self.model.rules).into_iter().zip(std::mem::take(&mut self.origins));
        for (rule, origin) in rules {
            for case in cases(self, rule) {
                self.model.rules.push(case);
                self.origins.push(origin);
            }
        }
    }

    /// The model, laid out afresh and with only the functions that are still called.
    pub fn finish(mut self) -> Result<Model, Diagnostic> {
        // The size of a data type that the code reads as a number must not be generalised.
        let mut reads = Vec::new();
        for id in std::mem::take(&mut self.folded) {
            let constant = &self.model[id];
            self.bind("size", Expr::new(ExprKind::Constant(id), constant.definition.ty, constant.span), &mut reads);
        }
        self.model.starts.iter_mut().for_each(|start| drop(start.body.splice(..0, reads.iter().cloned())));

        let mut kept =
            Kept { old: std::mem::take(&mut self.model.functions), new: Vec::new(), ids: FxHashMap::default() };
        self.model.for_each_code(&mut |expressions, blocks| {
            expressions.into_iter().for_each(|expr| kept.expr(expr));
            blocks.into_iter().for_each(|block| kept.block(block));
        });
        self.model.functions = kept.new;
        self.model.laid_out()
    }
}

/// The functions that are called, under their new ids.
struct Kept {
    old: Vec<Function>,
    new: Vec<Function>,
    ids: FxHashMap<FunctionId, FunctionId>,
}

impl Kept {
    fn function(&mut self, id: &mut FunctionId) {
        if !self.ids.contains_key(id) {
            let old = &mut self.old[id.index()];
            let mut function = Function { body: std::mem::take(&mut old.body), ..old.clone() };
            self.block(&mut function.body);
            self.ids.insert(*id, FunctionId::new(self.new.len()));
            self.new.push(function);
        }
        *id = self.ids[id];
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.walk_mut(&mut |inner| {
            if let ExprKind::Call(id, _) = &mut inner.kind {
                self.function(id);
            }
        });
    }

    fn block(&mut self, block: &mut Block) {
        for statement in block {
            if let StmtKind::Call(id, _) = &mut statement.kind {
                self.function(id);
            }
            let (expressions, blocks) = statement.parts_mut();
            expressions.into_iter().for_each(|expr| self.expr(expr));
            blocks.into_iter().for_each(|block| self.block(block));
        }
    }
}
