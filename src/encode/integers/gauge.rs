//! Gauges: the finite variables that say between which cuts a number, or a difference of two, lies.

use super::form::{Cut, Form, Number, Term, both, either, not, same};
use super::{Integers, Wide};
use crate::encode::Condition;
use crate::encode::syntax::{any, assign, choice, equal, for_each, literal, undefined};
use crate::encode::work::Work;
use crate::evidence::layout;
use crate::model::{Binary, Block, Expr, GlobalId, Language, Meaning, StmtKind, TypeId, TypeKind, Value, Wording};
use crate::source::Span;

/// The most cuts of one gauge.
pub const MAX_CUTS: usize = 64;

/// Its value is the number of its cuts that the quantity reaches.
#[derive(Clone)]
pub struct Gauge {
    global: GlobalId,
    /// The types of its indices.
    slots: Vec<TypeId>,
    /// A variable and the one that is subtracted from it, each with the slots of its indices.
    of: (usize, Vec<usize>),
    minus: Option<(usize, Vec<usize>)>,
    cuts: Vec<Cut>,
    ty: TypeId,
}

/// Where `applies` holds, a quantity reaches each cut just when the condition beside it holds.
struct Ladder {
    applies: Expr,
    /// In ascending order.
    steps: Vec<(Cut, Expr)>,
}

/// One variable less another. Either may be missing.
type Piece<'t> = (Option<&'t Term>, Option<&'t Term>);

/// `None` if the layout does not fit the model.
pub fn declare(work: &mut Work, wide: &[Wide], asked: &layout::Gauge, known: &[Gauge]) -> Option<Gauge> {
    let named = |name: &String| wide.iter().position(|own| own.leaf.is_global() && own.name == *name);
    let (of, is_dense) = (named(&asked.of)?, work.model.reals.is_some());
    let (mut slots, span) = (wide[of].indices.clone(), wide[of].span);
    let own = Vec::from_iter(0..slots.len());
    let mut minus = None;
    if let Some(name) = &asked.minus {
        let (other, mut places) = (named(name)?, Vec::new());
        for (at, &ty) in wide[other].indices.iter().enumerate() {
            let shared = asked.shared.iter().find(|(_, second)| usize::from(*second) == at);
            places.push(match shared {
                Some(&(first, _)) => {
                    Some(usize::from(first)).filter(|&first| wide[of].indices.get(first) == Some(&ty))?
                }
                None => (slots.len(), slots.push(ty)).0,
            });
        }
        minus = Some((other, places));
    }
    let cuts: Vec<_> = asked.cuts.iter().map(|&cut| Cut::read(cut, is_dense)).collect();
    if cuts.len() > MAX_CUTS || !cuts.is_sorted_by(|a, b| a < b) {
        return None;
    }
    let language = work.model.language;
    let written = |(variable, places): &(usize, Vec<usize>)| {
        let mut pieces = wide[*variable].name.split("[]");
        let first = pieces.next().unwrap_or_default().to_string();
        let text = pieces.zip(places).fold(first, |text, (piece, slot)| format!("{text}[{{{slot}}}]{piece}"));
        if language == Language::Cubicle { text.replace("][", ",") } else { text }
    };
    let of = (of, own);
    let (left, right) = (written(&of), minus.as_ref().map(written));
    let names: Vec<_> = (0..=cuts.len()).map(|at| sentences(&cuts, at, ("x", None), is_dense, language).0).collect();
    let meaning = |(at, value): (usize, &String)| {
        let (holds, fails) = sentences(&cuts, at, (&left, right.as_deref()), is_dense, language);
        Meaning { value: value.clone(), holds, fails }
    };
    let facts = names.iter().enumerate().map(meaning).collect();
    let like = known.iter().find(|other| other.cuts == cuts).map(|other| other.ty);
    let ty = like.unwrap_or_else(|| work.add_type(TypeKind::Enum(names), span));
    let whole = slots.iter().rfold(ty, |element, &index| work.add_type(TypeKind::Array { index, element }, span));
    let name = right.map_or_else(|| format!("value of {left}"), |right| format!("{left} - {right}"));
    let global = work.add_global(name.replace(['{', '}'], ""), whole, span);
    let place = work.model[global].name.clone() + &"[]".repeat(slots.len());
    work.model.wordings.push(Wording { place, name, facts, is_auxiliary: false });
    Some(Gauge { global, slots, of, minus, cuts, ty })
}

/// That a quantity reaches just so many of the cuts, and that it does not.
fn sentences(
    cuts: &[Cut],
    at: usize,
    (left, right): (&str, Option<&str>),
    is_dense: bool,
    language: Language,
) -> (String, String) {
    let compared = |op: &str, number: Value| match right {
        None => format!("{left} {op} {number}"),
        Some(right) if number == 0 => format!("{left} {op} {right}"),
        Some(right) => format!("{left} {op} {right} {} {}", if number < 0 { '-' } else { '+' }, number.abs()),
    };
    let side = |cut: Cut, is_above: bool| match (cut.is_strict(), is_above) {
        _ if !is_dense && right.is_some() && cut.number() == 1 => compared(if is_above { ">" } else { "<=" }, 0),
        (false, true) => compared(">=", cut.number()),
        (false, false) => compared("<", cut.number()),
        (true, true) => compared(">", cut.number()),
        (true, false) => compared("<=", cut.number()),
    };
    let [is, is_not, and, or] = match language {
        Language::Cubicle => ["=", "<>", "&&", "||"],
        Language::Murphi => ["=", "!=", "&", "|"],
        _ => ["==", "!=", "&&", "||"],
    };
    match (at.checked_sub(1).map(|below| cuts[below]), cuts.get(at).copied()) {
        (Some(low), Some(high)) if let Some(only) = only_value(low, high, is_dense) => {
            (compared(is, only), compared(is_not, only))
        }
        (Some(low), Some(high)) => (
            format!("{} {and} {}", side(low, true), side(high, false)),
            format!("{} {or} {}", side(low, false), side(high, true)),
        ),
        (Some(low), None) => (side(low, true), side(low, false)),
        (None, Some(high)) => (side(high, false), side(high, true)),
        (None, None) => ("true".into(), "false".into()),
    }
}

/// The number that reaches one cut and not the other, if there is just one.
fn only_value(low: Cut, high: Cut, is_dense: bool) -> Option<Value> {
    (!low.is_strict() && high == Cut::above(low.number(), is_dense)).then_some(low.number())
}

/// That a gauge's value is at least `least`.
fn has_at_least(cell: &Expr, least: usize, cuts: usize) -> Expr {
    any((least..=cuts).map(|value| equal(cell.clone(), literal(cell.ty, value as Value, cell.span))), cell.span)
}

impl Integers<'_> {
    /// The cell of a gauge that measures `a - b`, and the condition under which it does.
    fn cell(&self, gauge: &Gauge, a: &Term, b: Option<&Term>, span: Span) -> Option<(Expr, Expr)> {
        if gauge.of.0 != a.variable || gauge.minus.as_ref().map(|minus| minus.0) != b.map(|b| b.variable) {
            return None;
        }
        let (mut indices, mut applies) = (a.indices.clone(), Expr::boolean(true, span));
        for (&slot, index) in gauge.minus.iter().flat_map(|minus| &minus.1).zip(b.iter().flat_map(|b| &b.indices)) {
            match indices.get(slot) {
                Some(shared) => applies = both(applies, same(shared, index)),
                None => indices.push(index.clone()),
            }
        }
        let whole = self.work.global(gauge.global, span);
        Some((indices.into_iter().fold(whole, |array, index| self.work.element(array, index)), applies))
    }

    /// All that the state says of a piece.
    fn ladders(&self, (a, b): Piece, span: Span) -> Vec<Ladder> {
        let (mut ladders, yes, no) = (Vec::new(), Expr::boolean(true, span), Expr::boolean(false, span));
        for (first, second, is_reversed) in [(a, b, false), (b, a, true)] {
            let Some(first) = first else { continue };
            let mut own = Vec::new();
            for gauge in &self.gauges {
                let Some((cell, applies)) = self.cell(gauge, first, second, span) else { continue };
                let steps = (1..).zip(&gauge.cuts).map(|(at, &cut)| (cut, has_at_least(&cell, at, gauge.cuts.len())));
                own.push(Ladder { applies, steps: steps.collect() });
            }
            let between = |(low, high): (Value, Value), applies: Expr| Ladder {
                applies,
                steps: vec![(Cut::at_least(low), yes.clone()), (Cut::above(high, self.is_dense), no.clone())],
            };
            match second {
                None => own.extend(self.wide[first.variable].bounds.map(|bounds| between(bounds, yes.clone()))),
                Some(second) if second.variable == first.variable && !is_reversed => {
                    let pairs = first.indices.iter().zip(&second.indices);
                    own.push(between((0, 0), pairs.fold(yes.clone(), |all, (a, b)| both(all, same(a, b)))));
                }
                Some(_) => {}
            }
            for ladder in own.iter_mut().filter(|_| is_reversed) {
                let steps = ladder.steps.drain(..).rev();
                ladder.steps = steps.map(|(cut, holds)| (cut.opposite(self.is_dense), not(holds))).collect();
            }
            ladders.extend(own);
        }
        ladders
    }

    /// A condition that implies that the sum of some pieces reaches a cut.
    fn add_up(&self, pieces: &[Vec<Ladder>], cut: Cut, span: Span) -> Expr {
        let [first, rest @ ..] = pieces else { return Expr::boolean(cut <= Cut::at_least(0), span) };
        let mut found = Expr::boolean(false, span);
        for Ladder { applies, steps } in first {
            for (step, holds) in steps {
                let others = self.add_up(rest, cut.less(*step), span);
                let is_enough = others.as_literal() == Some(1);
                found = either(found, both(applies.clone(), both(holds.clone(), others)));
                if is_enough {
                    break;
                }
            }
        }
        found
    }

    /// A condition that implies that a form reaches a cut. A difference may be taken by way of a `pivot`.
    fn surely(&self, form: &Form, cut: Cut, pivots: &[Term], span: Span) -> Expr {
        let singles = |without: Option<(usize, usize)>| {
            let added = form.added.iter().enumerate().filter(|(at, _)| Some(*at) != without.map(|pair| pair.0));
            let taken = form.subtracted.iter().enumerate().filter(|(at, _)| Some(*at) != without.map(|pair| pair.1));
            Vec::from_iter(added.map(|(_, a)| (Some(a), None)).chain(taken.map(|(_, b)| (None, Some(b)))))
        };
        let mut ways: Vec<Vec<Piece>> = vec![singles(None)];
        for (i, a) in form.added.iter().enumerate() {
            for (j, b) in form.subtracted.iter().enumerate() {
                ways.push([vec![(Some(a), Some(b))], singles(Some((i, j)))].concat());
                for pivot in pivots.iter().filter(|pivot| !pivot.is_same(a) && !pivot.is_same(b)) {
                    ways.push([vec![(Some(a), Some(pivot)), (Some(pivot), Some(b))], singles(Some((i, j)))].concat());
                }
            }
        }
        ways.into_iter().fold(Expr::boolean(false, span), |found, pieces| {
            let pieces: Vec<_> = pieces.into_iter().map(|piece| self.ladders(piece, span)).collect();
            either(found, self.add_up(&pieces, cut.shifted(-form.constant), span))
        })
    }

    /// Whether a form reaches a cut, if the state always tells.
    fn decided(&self, form: &Form, cut: Cut, span: Span) -> Option<Expr> {
        let cut = cut.shifted(-form.constant);
        if form.added.len() > 1 || form.subtracted.len() > 1 {
            return None;
        } else if form.added.is_empty() && form.subtracted.is_empty() {
            return Some(Expr::boolean(cut <= Cut::at_least(0), span));
        }
        let ladders = self.ladders((form.added.first(), form.subtracted.first()), span).into_iter();
        let mut steps = ladders.filter(|ladder| ladder.applies.as_literal() == Some(1)).flat_map(|ladder| ladder.steps);
        let settles = |(own, holds): &(Cut, Expr)| {
            *own == cut || holds.as_literal().is_some_and(|holds| (holds == 1) == (*own > cut))
        };
        steps.find(settles).map(|(_, holds)| holds)
    }

    /// Whether a number reaches a cut. Where the state does not tell, `guess` does.
    pub fn reaches(&self, form: Option<&Form>, cut: Cut, pivots: &[Term], guess: Expr) -> Expr {
        let (Some(form), span) = (form, guess.span) else { return guess };
        self.decided(form, cut, span).unwrap_or_else(|| {
            let cannot = self.surely(&form.clone().negated(), cut.opposite(self.is_dense), pivots, span);
            either(self.surely(form, cut, pivots, span), both(guess, not(cannot)))
        })
    }

    /// A condition that implies that a form is within some bounds.
    pub fn is_within(&self, form: &Form, (low, high): (Value, Value), span: Span) -> Expr {
        let no = || Expr::boolean(false, span);
        let is_high_enough = self.reaches(Some(form), Cut::at_least(low), &[], no());
        both(is_high_enough, self.reaches(Some(&form.clone().negated()), Cut::at_least(-high), &[], no()))
    }

    /// Builds an expression from a free choice, which is made only if the expression reads it.
    pub fn guessing(&mut self, ty: TypeId, span: Span, out: &mut Block, build: impl Fn(&Self, &Expr) -> Expr) -> Expr {
        let (binder, guess) = self.work.binder("guess", ty, span);
        let result = build(self, &guess);
        if self.work.mentions(&result, binder.local) {
            self.work.is_exact = false;
            out.extend([StmtKind::Let(binder.local, undefined(ty, span)).at(span), StmtKind::Choose(guess).at(span)]);
        }
        result
    }

    /// The value of a gauge for a quantity. It is the right one if the guess is.
    fn measure(&self, gauge: &Gauge, form: Option<&Form>, pivots: &[Term], guess: &Expr) -> Expr {
        let span = guess.span;
        if let Some(Form { added, subtracted, constant: 0 }) = form
            && let ([a], [] | [_]) = (&added[..], &subtracted[..])
        {
            let alike = self.gauges.iter().filter(|other| other.cuts == gauge.cuts);
            let mut cells = alike.filter_map(|other| self.cell(other, a, subtracted.first(), span));
            if let Some((cell, _)) = cells.find(|(_, applies)| applies.as_literal() == Some(1)) {
                return cell;
            }
        }
        (1..).zip(&gauge.cuts).fold(literal(gauge.ty, 0, span), |below, (at, &cut)| {
            let reaches = self.reaches(form, cut, pivots, has_at_least(guess, at, gauge.cuts.len()));
            let value = literal(gauge.ty, at as Value, span);
            match reaches.as_literal() {
                Some(0) => below,
                Some(_) => value,
                None => choice(reaches, value, below),
            }
        })
    }

    /// Brings the gauges up to date with all that has been stored, at once.
    pub fn commit(&mut self, span: Span, out: &mut Block) {
        let mut copies = Vec::new();
        for gauge in self.gauges.clone() {
            let is_stored = |(variable, _): &(usize, _)| self.is_blank || !self.wide[*variable].stores.is_empty();
            if !is_stored(&gauge.of) && !gauge.minus.as_ref().is_some_and(is_stored) {
                continue;
            }
            let (binders, each): (Vec<_>, Vec<_>) =
                gauge.slots.iter().map(|&ty| self.work.binder("each", ty, span)).unzip();
            let term = |(variable, slots): &(usize, Vec<usize>)| Term {
                variable: *variable,
                indices: slots.iter().map(|&slot| each[slot].clone()).collect(),
            };
            let mut terms: Vec<_> = [&gauge.of].into_iter().chain(&gauge.minus).map(term).collect();
            let subtracted = terms.get(1).map_or(Number::constant(0), |term| self.current(term).negated());
            let (quantity, mut body) = (self.sum(self.current(&terms[0]), &subtracted), Vec::new());
            // A number that is replaced by a greater one stays above all that it was above.
            terms.retain(|term| !self.is_blank && !self.wide[term.variable].stores.is_empty());
            let value = self.guessing(gauge.ty, span, &mut body, |this, guess| {
                quantity.fold(&mut |form| this.measure(&gauge, form, &terms, guess))
            });
            let whole = self.work.global(gauge.global, span);
            let next = self.work.bind("next", whole.clone(), out);
            body.push(assign(each.into_iter().fold(next.clone(), |array, at| self.work.element(array, at)), value));
            out.extend(for_each(binders, body, span));
            copies.push(assign(whole, next));
        }
        out.extend(copies);
        self.wide.iter_mut().for_each(|wide| wide.stores.clear());
        self.is_blank = false;
    }

    /// A number as a plain one, with the side condition that the state tells which it is.
    pub fn exactly(&mut self, number: &Number, place: &str, span: Span, out: &mut Block) -> Expr {
        let cases = |term: &Term| {
            let ladders = self.ladders((Some(term), None), span).into_iter();
            let mut steps: Vec<_> = ladders.flat_map(|ladder| ladder.steps).collect();
            steps.sort_by_key(|(cut, _)| *cut);
            let case = |pair: &[(Cut, Expr)]| {
                let value = only_value(pair[0].0, pair[1].0, self.is_dense)?;
                Some((both(pair[0].1.clone(), not(pair[1].1.clone())), Expr::integer(value, span)))
            };
            Vec::from_iter(steps.windows(2).filter_map(case))
        };
        let (yes, no) = (Expr::boolean(true, span), Expr::boolean(false, span));
        let is_known = number.fold(&mut |form| {
            let Some(form) = form else { return no.clone() };
            let is_known = |term| cases(term).into_iter().fold(no.clone(), |some, (is_it, _)| either(some, is_it));
            form.added.iter().chain(&form.subtracted).map(is_known).fold(yes.clone(), both)
        });
        let value = number.fold(&mut |form| {
            let Some(form) = form else { return Expr::integer(0, span) };
            let value = |term| {
                let mut cases = cases(term).into_iter();
                let first = cases.next().map_or(Expr::integer(0, span), |(_, value)| value);
                cases.fold(first, |otherwise, (is_it, value)| choice(is_it, value, otherwise))
            };
            let added = form.added.iter().map(|term| (Binary::Add, term));
            let terms = added.chain(form.subtracted.iter().map(|term| (Binary::Subtract, term)));
            terms.fold(Expr::integer(form.constant, span), |sum, (op, term)| Expr::binary(op, sum, value(term)))
        });
        out.push(self.work.require(is_known, Condition::Small { place: place.into() }));
        value
    }
}
