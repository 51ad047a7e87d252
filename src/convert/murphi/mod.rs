//! The Murphi printer. Its text is for Rumur too, unless the model needs a union, a multiset or
//! rule priorities, which only CMurphi has.

mod expressions;
mod nulls;
mod statements;
mod types;

use super::names::Vocabulary;
use super::page::{Code, Page, quoted};
use super::usage::Usage;
use super::{Result, read_back};
use crate::analysis::pieces::Pieces;
use crate::model::{
    Binary, Domain, Expr, ExprKind, FunctionId, Language, Model, Predicate, Prefix, PropertyId, PropertyKind, Rule,
    Stmt, StmtKind, TypeId, TypeKind,
};
use crate::source::{Diagnostic, Span};
use nulls::Nulls;
use rustc_hash::FxHashMap;
use types::Shapes;

/// The reserved words of CMurphi and of Rumur.
const KEYWORDS: &str = "acos alias array asin assert assume atan begin boolean by case ceil choose clear const cos \
    cosh cover do else elsif end endalias endchoose endexists endfor endforall endfunction endif endprocedure \
    endrecord endrule endruleset endstartstate endswitch endwhile enum error exists exp externfun externproc fabs \
    false floor fmod for forall function if in interleaved invariant ismember isundefined liveness log multiset \
    multisetadd multisetcount multisetremove multisetremovepred of pctl pow procedure process program put real record \
    return rule ruleset scalarset sin sinh sqrt startstate switch tan tanh then to traceuntil true type undefine \
    undefined union until var while";

pub fn to_murphi(model: &Model) -> Result<String> {
    let usage = Usage::new(model);
    let shapes = Shapes::new(model, &usage);
    let is_reserved = |name: &str| KEYWORDS.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    let needs_name = |ty: TypeId| !matches!(model[ty].kind, TypeKind::Range { .. } | TypeKind::Array { .. });
    let mut words = Vocabulary::new(model, is_reserved, needs_name);
    let beyond_rumur = shapes.beyond_rumur(model);
    let nulls = beyond_rumur.is_empty().then(|| Nulls::new(model, &usage));
    let clock = model.valid_end.as_ref().map(|_| words.names.fresh("tick"));
    let mut printer = Printer {
        model,
        usage,
        shapes,
        nulls,
        words,
        clock,
        page: Page::default(),
        frame: Frame::default(),
        routines: Page::default(),
        helpers: FxHashMap::default(),
        uses_integers: false,
    };
    let code = printer.code()?;
    let mut page = Page::default();
    if !beyond_rumur.is_empty() {
        page.line(format!("-- Rumur cannot read this model, which needs {}.", beyond_rumur.join(" and ")));
    }
    printer.declarations(&mut page)?;
    page.append(printer.routines);
    page.append(code);
    let text = page.render("  ");
    read_back(&text, Language::Murphi)?;
    Ok(text)
}

struct Printer<'m> {
    model: &'m Model,
    usage: Usage<'m>,
    shapes: Shapes,
    /// `None` when the text is not for Rumur.
    nulls: Option<Nulls<'m>>,
    words: Vocabulary,
    /// A variable that every rule flips, so that only a state where none fires is a deadlock.
    clock: Option<String>,
    /// The statements being printed.
    page: Page,
    frame: Frame,
    /// The functions and procedures so far, the model's and the printer's own.
    routines: Page,
    /// The name of each of the printer's own, by its text.
    helpers: FxHashMap<String, String>,
    uses_integers: bool,
}

/// What the statements of one body need declared before them.
#[derive(Default)]
struct Frame {
    /// Whether there is a body, as there is not for a guard or a property.
    open: bool,
    variables: Page,
    /// How many loops are around the statement being printed.
    loops: usize,
    /// The parameters that stand for a rule's free choices; `None` in a function.
    choices: Option<Vec<String>>,
    result: Option<TypeId>,
}

fn cannot<T>(span: Span, what: &str) -> Result<T> {
    Err(Diagnostic::error(span, format!("Murphi cannot express {what}")))
}

impl Printer<'_> {
    /// Prints the functions to `routines`, and returns the rules and properties.
    fn code(&mut self) -> Result<Page> {
        let (model, mut page) = (self.model, Page::default());
        self.usage.callees_first().into_iter().try_for_each(|function| self.function(function))?;
        model.starts.iter().try_for_each(|start| self.rule(&mut page, start, true))?;
        model.rules.iter().try_for_each(|rule| self.rule(&mut page, rule, false))?;
        if let Some(end) = &model.valid_end {
            let (name, priority) =
                ("valid end".into(), model.rules.iter().map(|rule| rule.priority).min().unwrap_or(0));
            let idle = Rule { name, prefix: vec![], guard: Some(end.clone()), body: vec![], priority, span: end.span };
            self.rule(&mut page, &idle, false)?;
        }
        for assumption in &model.assumptions {
            self.predicate(&mut page, "assume".into(), assumption)?;
        }
        for property in &model.properties {
            let (keyword, predicate) = match &property.kind {
                PropertyKind::Invariant(predicate) => ("invariant", predicate),
                PropertyKind::Cover(Some(predicate)) => ("cover", predicate),
                PropertyKind::Liveness(predicate) => ("liveness", predicate),
                PropertyKind::Temporal(..) => {
                    return cannot(property.span, "a temporal property; --no-temporal omits them");
                }
                _ => continue,
            };
            self.predicate(&mut page, format!("{keyword} {}", quoted(&property.name)), predicate)?;
        }
        Ok(page)
    }

    /// Prints a body apart from the one in progress: its declarations, `begin` and its statements.
    fn body(&mut self, frame: Frame, print: impl FnOnce(&mut Self) -> Result<()>) -> Result<(Page, Vec<String>)> {
        let outer = (std::mem::take(&mut self.page), std::mem::replace(&mut self.frame, Frame { open: true, ..frame }));
        print(self)?;
        let (statements, frame) =
            (std::mem::replace(&mut self.page, outer.0), std::mem::replace(&mut self.frame, outer.1));
        let mut page = Page::default();
        page.section("var", frame.variables);
        page.open("begin");
        page.append(statements);
        page.close("end;");
        Ok((page, frame.choices.unwrap_or_default()))
    }

    fn function(&mut self, id: FunctionId) -> Result<()> {
        let (model, mark) = (self.model, self.words.enter());
        let function = &model[id];
        let (mut formals, mut copied) = (Vec::new(), Vec::new());
        for &local in &function.parameters {
            let passing = self.usage.passing(local);
            if passing.copy && passing.reference && self.usage.is_written(local) {
                return cannot(model[local].span, "a parameter that is a copy in one call and a reference in another");
            }
            copied.extend((passing.copy && !passing.reference).then_some(local));
            let mode = if passing.reference && self.usage.is_written(local) { "var " } else { "" };
            formals.push(format!("{mode}{}: {}", self.words.bind(model, local), self.ty(model[local].ty)?));
        }
        // Murphi itself stops at the end of a function.
        let statements = match &function.body[..] {
            [
                rest @ ..,
                Stmt { kind: StmtKind::Assert(Expr { kind: ExprKind::Literal(0), .. }, PropertyId::UNDEFINED), .. },
            ] if function.result.is_some() => rest,
            all => all,
        };
        let (body, _) = self.body(Frame { result: function.result, ..Frame::default() }, |this| {
            for local in copied {
                let (ty, span) = (model[local].ty, model[local].span);
                let copy = this.variable(&format!("{}_copy", model[local].name), ty)?;
                this.store(&copy, ty, &Expr::new(ExprKind::Local(local), ty, span))?;
                this.words.rename(local, &copy);
            }
            this.block(statements)?;
            if let Some(ty) = function.result.filter(|_| model.language != Language::Murphi && may_finish(statements)) {
                let unset = this.variable("unset", ty)?;
                this.page.line(format!("return {unset};"));
            }
            Ok(())
        })?;
        self.words.leave(mark);
        self.words.release_held();
        let name = self.words.functions[id.index()].clone();
        self.define(&name, &formals.join("; "), function.result, body)
    }

    fn define(&mut self, name: &str, formals: &str, result: Option<TypeId>, body: Page) -> Result<()> {
        let header = match result {
            Some(ty) => format!("function {name}({formals}): {};", self.ty(ty)?),
            None => format!("procedure {name}({formals});"),
        };
        self.routines.line("");
        self.routines.line(header);
        self.routines.append(body);
        Ok(())
    }

    /// The name of a function or procedure of the printer's own, defined on first use.
    fn helper(&mut self, stem: &str, formals: &str, result: Option<TypeId>, body: Page) -> Result<String> {
        let key = format!("{formals} {result:?} {}", body.render(""));
        if let Some(name) = self.helpers.get(&key) {
            return Ok(name.clone());
        }
        let name = self.words.names.fresh(stem);
        self.helpers.insert(key, name.clone());
        self.define(&name, formals, result, body)?;
        Ok(name)
    }

    /// A call of a new function that computes what Murphi has only statements for.
    fn outlined(
        &mut self,
        stem: &str,
        expr: &Expr,
        ty: TypeId,
        print: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Code> {
        let pieces = Pieces::of_expr(expr);
        let mut free: Vec<_> = (pieces.exprs.iter())
            .filter_map(|inner| if let ExprKind::Local(local) = inner.kind { Some(local) } else { None })
            .filter(|&local| pieces.binders.iter().all(|binder| binder.local != local))
            .collect();
        free.sort_unstable();
        free.dedup();
        let (mut formals, mut arguments) = (Vec::new(), Vec::new());
        for local in free {
            arguments.push(self.words.local(local).to_string());
            let ty = self.ty(self.model[local].ty)?;
            formals.push(format!("{}: {ty}", self.words.local(local)));
        }
        let mark = self.words.enter();
        let (body, _) = self.body(Frame::default(), print)?;
        self.words.leave(mark);
        Ok(Code::atom(format!("{}({})", self.helper(stem, &formals.join("; "), Some(ty), body)?, arguments.join(", "))))
    }

    fn rule(&mut self, page: &mut Page, rule: &Rule, is_start: bool) -> Result<()> {
        let mark = self.words.enter();
        let mut openings = self.prefix(&rule.prefix)?;
        let mut guard = rule.guard.as_ref().map(|guard| self.expr(guard)).transpose()?;
        let (body, choices) = self.body(Frame { choices: Some(Vec::new()), ..Frame::default() }, |this| {
            if let Some(clock) = &this.clock {
                this.page.line(format!("{clock} := {};", if is_start { "false".into() } else { format!("!{clock}") }));
            }
            match &rule.guard {
                Some(condition) if is_start => {
                    this.statement(&StmtKind::Assume(condition.clone()).at(condition.span))?
                }
                _ => {}
            }
            this.block(&rule.body)
        })?;
        if !choices.is_empty() {
            openings.push(format!("ruleset {} do", choices.join("; ")));
        }
        page.line("");
        openings.iter().for_each(|opening| page.open(opening));
        let name = quoted(&rule.name);
        if is_start {
            guard = None;
            page.line(format!("startstate {name}"));
        } else if self.shapes.has_priorities {
            page.line(format!("rule {} {name}", i16::from(self.shapes.top_priority) - i16::from(rule.priority)));
        } else {
            page.line(format!("rule {name}"));
        }
        if let Some(guard) = guard {
            page.line(format!("  {}", guard.text));
            page.line("==>");
        }
        page.append(body);
        openings.iter().for_each(|_| page.close("end;"));
        self.words.leave(mark);
        self.words.release_held();
        super::page::check_size(page.bytes + self.routines.bytes, rule.span)
    }

    /// The lines that open a prefix's rulesets, choices and aliases.
    fn prefix(&mut self, prefix: &[Prefix]) -> Result<Vec<String>> {
        let mut entries: Vec<(&str, String)> = Vec::new();
        for entry in prefix {
            let (keyword, text) = match entry {
                Prefix::Alias(local, expr) => {
                    let value = match &expr.kind {
                        ExprKind::Convert(place) if place.is_place() => self.computed(expr)?.text,
                        _ => self.exactly(expr, self.model[*local].ty)?.text,
                    };
                    ("alias", format!("{}: {value}", self.words.bind(self.model, *local)))
                }
                Prefix::Parameter(binder) => match &binder.domain {
                    Domain::Slots(slots) if self.is_multiset(slots) => ("choose", self.binder(binder)?.0),
                    _ => ("ruleset", self.binder(binder)?.0),
                },
            };
            match entries.last_mut() {
                Some((last, list)) if *last == keyword && keyword != "choose" => *list += &format!("; {text}"),
                _ => entries.push((keyword, text)),
            }
        }
        Ok(entries.into_iter().map(|(keyword, list)| format!("{keyword} {list} do")).collect())
    }

    fn predicate(&mut self, page: &mut Page, header: String, predicate: &Predicate) -> Result<()> {
        let mark = self.words.enter();
        let openings = self.prefix(&predicate.prefix)?;
        page.line("");
        openings.iter().for_each(|opening| page.open(opening));
        page.line(header);
        page.line(format!("  {};", self.expr(&predicate.condition)?.text));
        openings.iter().for_each(|_| page.close("end;"));
        self.words.leave(mark);
        Ok(())
    }
}

fn may_finish(block: &[Stmt]) -> bool {
    block.iter().all(|statement| match &statement.kind {
        StmtKind::Return(_) => false,
        StmtKind::If(..) | StmtKind::Block(_) => statement.parts().1.into_iter().any(|block| may_finish(block)),
        _ => true,
    })
}

fn infix(op: Binary, a: Code, b: Code) -> Code {
    let symbol = match op {
        Binary::And | Binary::BitAnd => "&",
        Binary::Or | Binary::BitOr => "|",
        Binary::Implies => "->",
        Binary::Equal => "=",
        Binary::NotEqual => "!=",
        Binary::Less => "<",
        Binary::LessEqual => "<=",
        Binary::Greater => ">",
        Binary::GreaterEqual => ">=",
        Binary::Add => "+",
        Binary::Subtract => "-",
        Binary::Multiply => "*",
        Binary::Divide => "/",
        Binary::Remainder => "%",
        Binary::BitXor => "^",
        Binary::ShiftLeft => "<<",
        Binary::ShiftRight => ">>",
    };
    Code::infix(op, symbol, a, b)
}
