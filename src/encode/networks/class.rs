//! Networks and their classes once they have variables, and the code that works on those.

use super::Container;
use crate::encode::fold::{Bound, Known};
use crate::encode::place::Leaf;
use crate::encode::syntax::{
    all, and, any, assign, cast, equal, is_defined, is_undefined, literal, one_if, quantified,
};
use crate::encode::syntax::{sum, undefined, wipe, with};
use crate::encode::work::Work;
use crate::model::{Binary, Binder, Block, Expr, ExprKind, GlobalId, Quantifier, TypeId, TypeKind};
use crate::source::Span;

pub struct Network {
    pub container: Container,
    /// The inbox, and the column that each of its indices equals.
    pub inbox: Option<(Leaf, Vec<usize>)>,
    pub classes: Vec<Class>,
    pub order: Vec<Order>,
}

/// Between two classes whose slots with equal keys lie in one queue.
pub struct Order {
    pub first: usize,
    pub second: usize,
    /// Defined while both are there and the first is ahead. Without one, it always is.
    pub mark: Option<GlobalId>,
}

pub struct Class {
    pub name: String,
    /// One for each column.
    pub sources: Vec<Source>,
    pub keys: Vec<Key>,
    /// Those that are in use come first, the oldest first.
    pub slots: Vec<Slot>,
    pub waits: bool,
}

/// Where the value of a column comes from. That of an index is never a payload.
pub enum Source {
    Fixed(Expr),
    Key(usize),
    Payload { at: usize, is_process: bool },
}

pub struct Key {
    pub column: usize,
    pub ty: TypeId,
}

/// Each variable has an index for each key, and is undefined while the slot is vacant.
pub struct Slot {
    pub status: GlobalId,
    pub payloads: Vec<GlobalId>,
}

/// The values of a slot's status, in order. A class that never waits has only the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Sent,
    Held,
}

/// The slots of a class whose columns have some given values.
pub struct Selection {
    /// `None` where the values say nothing of a key.
    pub keys: Vec<Option<Expr>>,
    /// Without this there are none, and the keys cannot be evaluated.
    pub possible: Expr,
    /// The columns that can be compared only in a slot that is in use.
    rest: Vec<(usize, Expr)>,
}

pub fn keyed(work: &Work, variable: GlobalId, keys: &[Expr], span: Span) -> Expr {
    keys.iter().fold(work.global(variable, span), |place, key| work.element(place, key.clone()))
}

/// That two scalars are defined and equal, of which only the first may be undefined.
pub fn agree(value: Expr, defined: Expr) -> Expr {
    and(is_defined(value.clone()), equal(value, defined))
}

impl Key {
    /// That a value of the key's column is one of the key.
    pub fn admits(&self, work: &Work, value: Expr) -> Expr {
        if self.ty == work.process { work.names_process(value) } else { is_defined(value) }
    }
}

impl Class {
    pub fn status(&self, work: &Work, slot: usize, keys: &[Expr], span: Span) -> Expr {
        keyed(work, self.slots[slot].status, keys, span)
    }

    pub fn has(&self, work: &Work, slot: usize, keys: &[Expr], wanted: Status, span: Span) -> Expr {
        let status = self.status(work, slot, keys, span);
        let value = literal(status.ty, wanted as _, span);
        match wanted {
            _ if self.waits => agree(status, value),
            Status::Sent => is_defined(status),
            Status::Held => Expr::boolean(false, span),
        }
    }

    pub fn mark(&self, work: &Work, slot: usize, keys: &[Expr], value: Status, span: Span) -> crate::model::Stmt {
        let status = self.status(work, slot, keys, span);
        let value = literal(status.ty, value as _, span);
        assign(status, value)
    }

    pub fn variables(&self, work: &Work, slot: usize, keys: &[Expr], span: Span) -> Vec<Expr> {
        let Slot { status, payloads } = &self.slots[slot];
        [status].into_iter().chain(payloads).map(|&variable| keyed(work, variable, keys, span)).collect()
    }

    /// The columns of the message in a slot.
    pub fn columns(&self, work: &Work, container: &Container, slot: usize, keys: &[Expr], span: Span) -> Vec<Expr> {
        let value = |source: &Source| match source {
            Source::Fixed(value) => value.clone(),
            Source::Key(at) => keys[*at].clone(),
            Source::Payload { at, .. } => keyed(work, self.slots[slot].payloads[*at], keys, span),
        };
        self.sources.iter().zip(&container.columns).map(|(source, column)| cast(value(source), column.ty)).collect()
    }

    /// That a message with these columns is of this class; `None` if its literals show that it is not.
    pub fn test(&self, work: &Work, columns: &[Expr], written: &[Option<Expr>], span: Span) -> Option<Expr> {
        let known = |value: &Expr| work.known(value, &Bound::default());
        let mut tests = Vec::new();
        for (at, (source, value)) in self.sources.iter().zip(columns).enumerate() {
            let written = written[at].as_ref().and_then(known);
            tests.push(match source {
                Source::Fixed(own) if known(own).zip(written).is_some_and(|(a, b)| a != b) => return None,
                Source::Fixed(own) if known(own) == Some(Known::Undefined) => is_undefined(value.clone()),
                Source::Fixed(own) => agree(value.clone(), own.clone()),
                Source::Payload { is_process: false, .. } => continue,
                _ if written == Some(Known::Undefined) => return None,
                Source::Payload { .. } => work.names_process(value.clone()),
                Source::Key(key) if self.keys[*key].column == at => self.keys[*key].admits(work, value.clone()),
                Source::Key(key) => {
                    let own = &columns[self.keys[*key].column];
                    and(is_defined(own.clone()), agree(value.clone(), own.clone()))
                }
            });
        }
        Some(all(tests, span))
    }

    /// Each of the values is defined.
    pub fn select(&self, work: &Work, values: &[(usize, Expr)], span: Span) -> Selection {
        let (mut keys, mut tests, mut rest) = (vec![None; self.keys.len()], Vec::new(), Vec::new());
        for (column, value) in values.iter().cloned() {
            match self.sources[column] {
                Source::Fixed(ref own) => tests.push(agree(own.clone(), value)),
                Source::Key(at) if keys[at].is_none() => {
                    tests.push(self.keys[at].admits(work, value.clone()));
                    keys[at] = Some(cast(value, self.keys[at].ty));
                }
                _ => rest.push((column, value)),
            }
        }
        Selection { keys, possible: all(tests, span), rest }
    }

    /// The keys of a selection, with a new variable for each that it leaves open.
    pub fn open(
        &self,
        work: &mut Work,
        container: &Container,
        keys: &[Option<Expr>],
        span: Span,
    ) -> (Vec<Binder>, Vec<Expr>) {
        let mut binders = Vec::new();
        let key = |(key, given): (&Key, &Option<Expr>)| {
            given.clone().unwrap_or_else(|| {
                let (binder, value) = work.binder(&container.columns[key.column].name, key.ty, span);
                binders.push(binder);
                value
            })
        };
        let keys = self.keys.iter().zip(keys).map(key).collect();
        (binders, keys)
    }
}

impl Selection {
    pub fn matches(&self, columns: &[Expr], span: Span) -> Expr {
        all(self.rest.iter().map(|(column, value)| agree(columns[*column].clone(), value.clone())), span)
    }
}

/// What [`Network::tally`] counts.
pub struct Tally<'a> {
    pub status: Status,
    /// The indices of the network or of the inbox, which are defined and free of effects.
    pub indices: &'a [Expr],
    /// Otherwise the tally is 1 if there are any.
    pub is_exact: bool,
    pub span: Span,
}

impl Network {
    /// The columns that the indices of the network, or of the inbox, stand for.
    pub fn address(&self, status: Status, indices: &[Expr]) -> Vec<(usize, Expr)> {
        match (&self.inbox, status) {
            (Some((_, columns)), Status::Held) => columns.iter().copied().zip(indices.iter().cloned()).collect(),
            _ => indices.iter().cloned().enumerate().collect(),
        }
    }

    /// The message that has these columns.
    pub fn message(&self, work: &Work, columns: &[Expr], span: Span) -> Expr {
        fn compose(work: &Work, ty: TypeId, parts: &mut std::slice::Iter<Expr>, span: Span) -> Expr {
            let TypeKind::Record(fields) = &work.model[ty].kind else {
                return parts.next().cloned().unwrap_or_else(|| undefined(ty, span));
            };
            let fields = fields.iter().map(|field| compose(work, field.ty, parts, span)).collect();
            Expr::new(ExprKind::Compose(fields), ty, span)
        }
        compose(work, self.container.element, &mut columns[self.container.indices..].iter(), span)
    }

    /// How many messages pass a test, which is evaluated on every one of them.
    pub fn tally(&self, work: &mut Work, what: &Tally, test: &mut dyn FnMut(&mut Work, Expr) -> Expr) -> Expr {
        let (span, mut terms) = (what.span, Vec::new());
        for class in self.classes.iter().filter(|class| class.waits || what.status == Status::Sent) {
            let selection = class.select(work, &self.address(what.status, what.indices), span);
            let mut choices = vec![selection.keys.clone()];
            for (at, key) in class.keys.iter().enumerate().filter(|(at, _)| selection.keys[*at].is_none()) {
                if key.ty != work.process {
                    let values = work.literals(key.ty, span);
                    let fill =
                        |keys: &Vec<_>, value: &Expr| [&keys[..at], &[Some(value.clone())], &keys[at + 1..]].concat();
                    choices = choices.iter().flat_map(|keys| values.iter().map(|value| fill(keys, value))).collect();
                }
            }
            for (given, slot) in choices.iter().flat_map(|keys| (0..class.slots.len()).map(move |slot| (keys, slot))) {
                let (binders, keys) = class.open(work, &self.container, given, span);
                if what.is_exact && binders.len() > 1 {
                    let construct = format!("a count of the messages in `{}` between all pairs", self.container.name);
                    work.refuse(span, construct, "give each receiver its own network, or pass `--capacity unbounded`");
                }
                let columns = class.columns(work, &self.container, slot, &keys, span);
                let (has, message) =
                    (class.has(work, slot, &keys, what.status, span), self.message(work, &columns, span));
                let counted = all(
                    [selection.possible.clone(), has, selection.matches(&columns, span), test(work, message)],
                    span,
                );
                let (mut binders, mut counted) = (binders, counted);
                // A bound in terms of N is met by charging each message to a process that it names.
                if let Some(at) =
                    class.sources.iter().position(|source| matches!(source, Source::Payload { is_process: true, .. }))
                    && what.is_exact
                    && binders.is_empty()
                {
                    let (binder, process) = work.binder("each", work.process, span);
                    (binders, counted) = (vec![binder], and(counted, agree(columns[at].clone(), process)));
                }
                let mut binders = binders.into_iter();
                let outermost = if what.is_exact { binders.next() } else { None };
                let some = |body, binder| with(quantified(Quantifier::Count, binder, body), Binary::Greater, 0);
                let counted = binders.fold(counted, some);
                terms.push(match outermost {
                    Some(binder) => quantified(Quantifier::Count, binder, counted),
                    None if what.is_exact => one_if(counted),
                    None => counted,
                });
            }
        }
        if what.is_exact {
            return sum(terms, span);
        }
        // The test may fault on any message, so no term may cut the others short.
        let mut out = Vec::new();
        let terms: Vec<_> = terms.into_iter().map(|term| work.bind("some", term, &mut out)).collect();
        work.after(out, one_if(any(terms, span)))
    }

    pub fn is_empty(&self, work: &mut Work, status: Status, indices: &[Expr], span: Span) -> Expr {
        let any =
            self.tally(work, &Tally { status, indices, is_exact: false, span }, &mut |_, _| Expr::boolean(true, span));
        with(any, Binary::Equal, 0)
    }

    /// Takes a message out of its slot, and moves the later copies up.
    pub fn vacate(&self, work: &Work, class: usize, slot: usize, keys: &[Expr], span: Span) -> Block {
        let variables = |slot| self.classes[class].variables(work, slot, keys, span);
        let (last, mut out) = (self.classes[class].slots.len() - 1, Vec::new());
        for later in slot + 1..=last {
            out.extend(variables(later - 1).into_iter().zip(variables(later)).map(|(to, from)| assign(to, from)));
        }
        out.extend(variables(last).into_iter().map(wipe));
        let marks = self.order.iter().filter(|order| order.first == class || order.second == class);
        out.extend(marks.filter_map(|order| order.mark).map(|mark| wipe(keyed(work, mark, keys, span))));
        out
    }

    /// What is true of a class's first slot when it holds the head of its queue.
    pub fn may_lead(&self, work: &Work, class: usize, keys: &[Expr], span: Span) -> Expr {
        let ahead = |order: &Order| order.mark.unwrap_or(self.classes[order.first].slots[0].status);
        let orders = self.order.iter().filter(|order| order.second == class);
        all(orders.map(|order| is_undefined(keyed(work, ahead(order), keys, span))), span)
    }
}
