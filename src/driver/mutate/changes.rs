//! The small changes that `mutate` makes to the rules of a model, and to the functions that no property calls.

use crate::analysis::branches::{Errors, called_by, callees, with_callees};
use crate::analysis::pieces::Pieces;
use crate::model::{
    Binary, Block, Expr, ExprKind, FunctionId, Language, Model, PropertyId, PropertyKind, Stmt, StmtKind, TypeId,
    TypeKind, Value,
};
use crate::source::{Source, Span};
use rustc_hash::FxHashSet;

/// The most characters of the model's text in the name of a change.
const MOST_QUOTED: usize = 70;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Edit {
    /// The statement has no effect.
    Delete,
    /// A conjunct of a condition is `true`. It is known by how many parts it has too, as one may
    /// share its span with a part.
    Weaken(usize),
    /// A literal is another.
    Swap(Value),
}

pub struct Change {
    pub span: Span,
    pub name: String,
    /// The variable or field whose value it changes directly, as in `cache.data`.
    pub writes: Option<String>,
    /// Those that a dropped condition reads.
    pub reads: Vec<String>,
    edit: Edit,
    owner: Owner,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Rule(usize),
    Function(FunctionId),
}

struct Finder<'a> {
    model: &'a Model,
    source: &'a Source,
    errors: Errors,
    owner: Owner,
    changes: Vec<Change>,
}

/// In the order of the text.
pub fn changes(model: &Model, source: &Source) -> Vec<Change> {
    let mut finder = Finder { model, source, errors: Errors::new(model), owner: Owner::Rule(0), changes: Vec::new() };
    for (at, rule) in model.rules.iter().enumerate() {
        finder.owner = Owner::Rule(at);
        rule.guard.iter().for_each(|guard| finder.weaken(guard, rule.span));
        finder.block(&rule.body, rule.span);
    }
    // To change a function that a property calls would be to change the property.
    let mut judging = called_by(model, |part| (part.rules, part.starts) = (Vec::new(), Vec::new()));
    for statement in Pieces::of_model(model).statements {
        if let StmtKind::Assert(condition, _) = &statement.kind {
            judging.extend(with_callees(model, callees(&Pieces::of_expr(condition))));
        }
    }
    let ruling = called_by(model, |part| *part = Model { rules: part.rules.clone(), ..Model::new(part.language) });
    for &id in ruling.difference(&judging) {
        finder.owner = Owner::Function(id);
        finder.block(&model[id].body, model[id].span);
    }
    let (mut changes, mut seen) = (finder.changes, FxHashSet::default());
    changes.retain(|change| seen.insert((change.span, change.edit, change.owner)));
    changes.sort_by_key(|change| (change.span.file, change.span.start));
    changes
}

/// Whether the author wrote other statements within this one.
fn is_compound(statement: &Stmt) -> bool {
    let mut found = false;
    statement.walk(&mut |inner| found |= inner.span != statement.span);
    found
}

/// A place in the state, without its indices.
fn path(model: &Model, place: &Expr) -> Option<String> {
    match &place.kind {
        ExprKind::Global(id) => Some(model[*id].name.clone()),
        ExprKind::Index(base, _) => path(model, base),
        ExprKind::Field(base, at) => {
            let TypeKind::Record(fields) = &model[base.ty].kind else { return None };
            Some(format!("{}.{}", path(model, base)?, fields[*at].name))
        }
        _ => None,
    }
}

/// The places that some code names, itself or in the functions that it calls.
fn read_by(model: &Model, code: &Pieces) -> Vec<String> {
    let called = with_callees(model, callees(code)).into_iter().flat_map(|id| Pieces::of_block(&model[id].body).exprs);
    code.exprs.iter().copied().chain(called).filter_map(|expr| path(model, expr)).collect()
}

/// The places that some properties name.
pub fn judged(model: &Model, properties: &[PropertyId]) -> Vec<String> {
    let invariants = properties.iter().filter_map(|&id| match &model[id].kind {
        PropertyKind::Invariant(predicate) => Some(&predicate.condition),
        _ => None,
    });
    let assertions = Pieces::of_model(model).statements.into_iter().filter_map(|statement| match &statement.kind {
        StmtKind::Assert(condition, id) if properties.contains(id) => Some(condition),
        _ => None,
    });
    invariants.chain(assertions).flat_map(|condition| read_by(model, &Pieces::of_expr(condition))).collect()
}

fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

/// Whether a condition is that of a `case` of a `switch`, which has only its label for a text.
fn is_label(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Binary(Binary::Or, first, _) => is_label(first),
        ExprKind::Binary(Binary::Equal, subject, label) => label.span == condition.span && subject.span != label.span,
        _ => false,
    }
}

impl Finder<'_> {
    fn quoted(&self, span: Span) -> String {
        let text = Vec::from_iter(self.source.text(span).split_whitespace()).join(" ");
        let text = text.trim_end_matches(';');
        let more = if text.chars().count() > MOST_QUOTED { " ..." } else { "" };
        format!("`{}{more}`", text.chars().take(MOST_QUOTED).collect::<String>())
    }

    fn add(&mut self, span: Span, edit: Edit, name: String, writes: Option<String>) {
        self.changes.push(Change { span, name, writes, reads: Vec::new(), edit, owner: self.owner });
    }

    /// What has the span of the rule or statement around it is the reader's own.
    fn weaken(&mut self, condition: &Expr, around: Span) {
        match &condition.kind {
            ExprKind::Binary(Binary::And, a, b) => [a, b].into_iter().for_each(|part| self.weaken(part, around)),
            ExprKind::Literal(1) => {}
            // A transition's parameters differ without saying so.
            ExprKind::Binary(Binary::NotEqual, ..)
                if self.model.language == Language::Cubicle && !self.source.text(condition.span).contains("<>") => {}
            _ if condition.span == around || is_label(condition) => {}
            _ => {
                let name = format!("drop the condition {}", self.quoted(condition.span));
                let (edit, reads) = (Edit::Weaken(size(condition)), read_by(self.model, &Pieces::of_expr(condition)));
                self.changes.push(Change { span: condition.span, name, writes: None, reads, edit, owner: self.owner })
            }
        }
    }

    fn block(&mut self, block: &Block, around: Span) {
        for statement in block.iter().filter(|_| !self.errors.end(block)).collect::<Vec<_>>() {
            match &statement.kind {
                StmtKind::If(arms, _) if is_compound(statement) => {
                    arms.iter().for_each(|(condition, _)| self.weaken(condition, statement.span))
                }
                StmtKind::Assume(condition) => self.weaken(condition, statement.span),
                _ => {}
            }
            if is_compound(statement) {
                statement.parts().1.into_iter().for_each(|inner| self.block(inner, around));
            } else if statement.span != around {
                self.simple(statement);
            }
        }
    }

    fn simple(&mut self, statement: &Stmt) {
        let (span, inner) = (statement.span, Pieces::of_block(std::slice::from_ref(statement)).statements);
        let writes = inner.iter().rev().find_map(|part| path(self.model, part.target()?));
        let has_effect = |part: &&Stmt| match &part.kind {
            StmtKind::Choose(place) => path(self.model, place).is_some(),
            kind => part.target().is_some() || matches!(kind, StmtKind::Call(..)),
        };
        if inner.iter().any(has_effect) {
            self.add(span, Edit::Delete, format!("delete {}", self.quoted(span)), writes.clone());
        }
        for part in inner {
            let values = match &part.kind {
                StmtKind::Assign(_, value) | StmtKind::Insert(_, value) | StmtKind::Let(_, value) => vec![value],
                StmtKind::Return(_) | StmtKind::Call(..) | StmtKind::Alias(..) => part.parts().0,
                _ => Vec::new(),
            };
            values.into_iter().for_each(|value| self.swap(value, span, &writes));
        }
    }

    /// The literals that a value is made of, and not those that it tests or indexes with.
    fn swap(&mut self, value: &Expr, statement: Span, writes: &Option<String>) {
        let (model, text) = (self.model, self.source.text(value.span).trim());
        match &value.kind {
            &ExprKind::Literal(old)
                if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c)) =>
            {
                let new = match model[value.ty].kind {
                    TypeKind::Bool | TypeKind::Enum(_) => (old + 1) % Value::from(model[value.ty].count),
                    TypeKind::Integer | TypeKind::Range { .. } => (old - 1).abs(),
                    _ => old,
                };
                let is_spelled_as_cubicle = model.language == Language::Cubicle && value.ty == TypeId::BOOL;
                let shown = if is_spelled_as_cubicle {
                    ["False", "True"][new as usize].into()
                } else {
                    model.value_name(value.ty, Some(new))
                };
                let within =
                    if statement == value.span { String::new() } else { format!(" in {}", self.quoted(statement)) };
                if new != old {
                    self.add(
                        value.span,
                        Edit::Swap(new),
                        format!("replace `{text}` by `{shown}`{within}"),
                        writes.clone(),
                    );
                }
            }
            ExprKind::Conditional(_, a, b) => [a, b].into_iter().for_each(|part| self.swap(part, statement, writes)),
            ExprKind::Binary(op, ..) if !op.is_arithmetic() => {}
            ExprKind::Convert(_) | ExprKind::Compose(_) | ExprKind::Call(..) | ExprKind::Binary(..) => {
                value.operands().into_iter().for_each(|part| self.swap(part, statement, writes))
            }
            _ => {}
        }
    }
}

impl Change {
    pub fn applied_to(&self, model: &Model) -> Model {
        let mut model = model.clone();
        let (guard, body) = match self.owner {
            Owner::Rule(at) => {
                model.rules.get_mut(at).map(|rule| (rule.guard.as_mut(), &mut rule.body)).expect("it is there")
            }
            Owner::Function(id) => (None, &mut model.functions[id.index()].body),
        };
        guard.into_iter().for_each(|guard| self.edit_within(guard));
        for statement in body {
            statement.walk_mut(&mut |inner| {
                let declares = matches!(inner.kind, StmtKind::Let(..) | StmtKind::Alias(..));
                if self.edit == Edit::Delete && inner.span == self.span && !declares {
                    inner.kind = StmtKind::Block(Vec::new());
                }
                inner.parts_mut().0.into_iter().for_each(|expr| self.edit_within(expr));
            });
        }
        model
    }

    fn edit_within(&self, expr: &mut Expr) {
        expr.walk_mut(&mut |part| match self.edit {
            _ if part.span != self.span => {}
            Edit::Weaken(parts) if part.ty == TypeId::BOOL && size(part) == parts => part.kind = ExprKind::Literal(1),
            Edit::Swap(new) if matches!(part.kind, ExprKind::Literal(_)) => part.kind = ExprKind::Literal(new),
            _ => {}
        });
    }
}
