//! Reads Cubicle's `.cub` language. `docs/cubicle.md` says what each construct means.

mod formula;
mod init;
mod lexer;
mod order;
mod syntax;
mod transition;

lalrpop_util::lalrpop_mod!(grammar, "/front/cubicle/grammar.rs");

use super::syntax::{check_defines, diagnose, tokens};
use super::{Defines, Reference};
use crate::model::{
    Binary, Binder, Bound, Domain, Expr, ExprKind, GlobalId, Language, Local, LocalId, Model, Predicate, Prefix,
    Property, PropertyKind, TypeId, TypeKind, Value,
};
use crate::source::{Diagnostic, Source, Span, nearest};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Claim, Declaration, Name};

/// The most parameters, indices or quantified names in one list: each pair is a condition.
const MAX_NAMES: usize = 64;
/// How many processes, and how many values of an abstract type, a search uses by default.
const DEFAULT_SIZE: Value = 2;
/// The same for an abstract type that is compared with `<`.
const ORDERED_SIZE: Value = 4;

type Result<T> = std::result::Result<T, Diagnostic>;

pub fn read(source: &Source, defines: &Defines, references: Option<&mut Vec<Reference>>) -> Result<Model> {
    let (texts, mut file) = (source.files.iter().map(|file| &*file.text), Vec::new());
    for (text, number) in texts.clone().zip(0..) {
        let parsed = grammar::FileParser::new().parse(number, tokens::<lexer::Token>(text));
        file.extend(parsed.map_err(|error| diagnose(error, text).in_file(number))?);
    }
    // `init` decides the type of the variables that hold processes, so it is read once to find out.
    let mut trial = Reader::new(&file, defines, 0, None);
    let outside = trial.as_mut().map_or(0, |trial| trial.count_outside(&file));
    let mut reader = Reader::new(&file, defines, outside, references)?;
    reader.names_processes = texts.flat_map(tokens).any(|token| matches!(token, Ok((_, lexer::Token::Process(_), _))));
    let end = source.main().text.len();
    with_room_for_order(reader.finish(&file, Span::new(end, end))?, defines)
}

/// Gives a search more values of each abstract type that is ordered, unless `-D` sets its size.
fn with_room_for_order(mut model: Model, defines: &Defines) -> Result<Model> {
    for ty in model.types.clone() {
        if let TypeKind::Scalarset { size, ordered: true, any_size: true } = ty.kind
            && let ExprKind::Constant(size) = size.expr.kind
            && defines.iter().all(|(name, _)| *name != model[size].name)
        {
            model = model.resized(size, ORDERED_SIZE)?;
        }
    }
    Ok(model)
}

/// What a capitalised name stands for.
#[derive(Clone, Copy)]
enum Symbol {
    Constructor(TypeId, Value),
    Variable(GlobalId),
}

struct Reader<'a, 's> {
    model: Model,
    references: Option<&'a mut Vec<Reference>>,
    process: TypeId,
    /// `number_procs`, where the model gives it.
    fixed_count: Option<Value>,
    /// Whether the model names a process, as `#1` does.
    names_processes: bool,
    /// The types whose order the start state chooses, each with the variable that holds it.
    ranks: Vec<(TypeId, GlobalId)>,
    /// The type of the identities outside all processes, where `init` asks for some.
    outside: Option<TypeId>,
    types: FxHashMap<&'s str, TypeId>,
    symbols: FxHashMap<&'s str, (Symbol, Span)>,
    constants: FxHashSet<GlobalId>,
    predicates: FxHashMap<&'s str, &'a Claim<'s>>,
    /// Parameters, `let` names and quantified names, innermost last.
    scope: Vec<(Name<'s>, Expr)>,
    /// The parameters of the declaration being read: what `forall_other` leaves out.
    parameters: Vec<Expr>,
    /// Inside `unsafe` and `invariant`, an existential quantifier adds a distinct parameter.
    in_claim: bool,
    depth: usize,
    /// How many more nodes the expansion of predicates may make.
    fuel: usize,
    reads: transition::Reads,
}

impl<'a, 's> Reader<'a, 's> {
    /// Declares the types, variables and predicates.
    fn new(
        file: &'a [Declaration<'s>],
        defines: &Defines,
        outside: usize,
        references: Option<&'a mut Vec<Reference>>,
    ) -> Result<Self> {
        let nowhere = Span::default();
        let mut reader = Reader {
            model: Model::new(Language::Cubicle),
            references,
            process: TypeId::BOOL,
            fixed_count: None,
            names_processes: false,
            ranks: Vec::new(),
            outside: None,
            types: [("bool", TypeId::BOOL), ("int", TypeId::INTEGER)].into_iter().collect(),
            symbols: [("False", 0), ("True", 1)]
                .map(|(name, value)| (name, (Symbol::Constructor(TypeId::BOOL, value), nowhere)))
                .into_iter()
                .collect(),
            constants: FxHashSet::default(),
            predicates: FxHashMap::default(),
            scope: Vec::new(),
            parameters: Vec::new(),
            in_claim: false,
            depth: 0,
            fuel: formula::MAX_EXPANSION,
            reads: transition::Reads::default(),
        };
        reader.declare_processes(file.first(), defines, outside)?;
        for (at, declaration) in file.iter().enumerate() {
            match declaration {
                Declaration::NumberProcs(_, span) if at > 0 => {
                    return Err(Diagnostic::error(*span, "`number_procs` must come first"));
                }
                Declaration::Type(name, constructors) => reader.declare_type(*name, constructors, defines)?,
                Declaration::Variable { name, indices, ty, constant } => {
                    reader.declare_variable(*name, indices, *ty, *constant)?
                }
                Declaration::Predicate(name, claim) if reader.predicates.insert(name.text, claim).is_some() => {
                    return Err(declared_twice(*name));
                }
                _ => {}
            }
        }
        check_defines(defines, reader.model.constants.iter().map(|constant| &*constant.name))?;
        Ok(reader)
    }

    fn declare_processes(&mut self, first: Option<&Declaration>, defines: &Defines, outside: usize) -> Result<()> {
        let (size, span) = match first {
            Some(&Declaration::NumberProcs(count, span)) => {
                self.fixed_count = Some(count);
                (Bound::fixed(count, span), span)
            }
            _ => (self.size("N".into(), defines, Span::default())?, Span::default()),
        };
        let kind = TypeKind::Scalarset { size, ordered: false, any_size: false };
        self.process = self.model.add_type(Some("proc".into()), kind, span)?;
        self.model.process_type = Some(self.process);
        let mut pointer = self.process;
        if outside > 0 {
            let names = (1..=outside).map(|at| if outside == 1 { "outside".into() } else { format!("outside_{at}") });
            let outside = self.model.add_type(Some("outsider".into()), TypeKind::Enum(names.collect()), span)?;
            pointer =
                self.model.add_type(Some("identity".into()), TypeKind::Union(vec![self.process, outside]), span)?;
            self.outside = Some(outside);
        }
        self.types.insert("proc", pointer);
        Ok(())
    }

    /// A new constant that sizes a type.
    fn size(&mut self, name: String, defines: &Defines, span: Span) -> Result<Bound> {
        let value = match defines.iter().rfind(|(defined, _)| *defined == name) {
            Some((_, text)) => {
                text.parse().map_err(|_| Diagnostic::general(format!("-D {name}: `{text}` is not an integer")))?
            }
            None => DEFAULT_SIZE,
        };
        let constant = self.model.add_constant(name, Expr::integer(value, span), span)?;
        self.model.bound(Expr::new(ExprKind::Constant(constant), TypeId::INTEGER, span))
    }

    fn declare_type(&mut self, name: Name<'s>, constructors: &[Name<'s>], defines: &Defines) -> Result<()> {
        let kind = if constructors.is_empty() {
            let size = self.size(format!("N_{}", name.text), defines, name.span)?;
            TypeKind::Scalarset { size, ordered: false, any_size: true }
        } else {
            TypeKind::Enum(constructors.iter().map(|constructor| constructor.text.into()).collect())
        };
        let ty = self.model.add_type(Some(name.text.into()), kind, name.span)?;
        if name.text == "real" || self.types.insert(name.text, ty).is_some() {
            return Err(declared_twice(name));
        }
        self.refer(name.span, name.span, |_| format!("type {}", name.text));
        (0..).zip(constructors).try_for_each(|(value, &name)| self.declare(name, Symbol::Constructor(ty, value)))
    }

    fn declare_variable(&mut self, name: Name<'s>, indices: &[Name], element: Name, constant: bool) -> Result<()> {
        let mut ty = match self.types.get(element.text) {
            Some(&ty) => ty,
            None if element.text == "real" => {
                self.model.reals.get_or_insert(element.span);
                TypeId::INTEGER
            }
            None => return Err(unknown("type", element, self.types.keys().copied())),
        };
        if self.model[ty].span != Span::default() {
            self.refer(element.span, self.model[ty].span, |_| format!("type {}", element.text));
        }
        for index in limited(indices)? {
            if index.text != "proc" {
                return Err(Diagnostic::error(index.span, "an array is indexed by `proc`"));
            }
            ty = self.model.add_type(None, TypeKind::Array { index: self.process, element: ty }, name.span)?;
        }
        let global = self.model.add_global(name.text.into(), ty, name.span)?;
        self.constants.extend(constant.then_some(global));
        self.declare(name, Symbol::Variable(global))
    }

    fn declare(&mut self, name: Name<'s>, symbol: Symbol) -> Result<()> {
        match self.symbols.insert(name.text, (symbol, name.span)) {
            Some(_) => Err(declared_twice(name)),
            None => self.symbol(name).map(drop),
        }
    }

    fn symbol(&mut self, name: Name) -> Result<Symbol> {
        let Some(&(symbol, declared)) = self.symbols.get(name.text) else {
            return Err(unknown("name", name, self.symbols.keys().copied()));
        };
        if declared != Span::default() {
            self.refer(name.span, declared, |model| match symbol {
                Symbol::Constructor(ty, _) => format!("{}: {}", name.text, model.type_name(ty)),
                Symbol::Variable(global) => format!("var {}: {}", name.text, model.type_name(model[global].ty)),
            });
        }
        Ok(symbol)
    }

    fn refer(&mut self, used: Span, declared: Span, describe: impl FnOnce(&Model) -> String) {
        if let Some(references) = &mut self.references {
            references.push(Reference { used, declared, description: describe(&self.model) });
        }
    }

    fn finish(mut self, file: &[Declaration<'s>], end: Span) -> Result<Model> {
        let mut unsafes = 0;
        for declaration in file {
            match declaration {
                Declaration::Init(claim) if !self.model.starts.is_empty() => {
                    return Err(Diagnostic::error(claim.span, "a model has only one `init`"));
                }
                Declaration::Init(claim) => self.init(claim)?,
                Declaration::Unsafe(claim) => {
                    unsafes += 1;
                    let kind = self.never(claim)?;
                    self.model.add_property(format!("unsafe_{unsafes}"), kind, claim.span);
                }
                Declaration::Invariant(claim) => {
                    let (name, kind) = (format!("invariant_{}", self.model.hints.len() + 1), self.never(claim)?);
                    self.model.hints.push(Property { name, kind, span: claim.span });
                }
                Declaration::Transition(transition) => self.transition(transition)?,
                _ => {}
            }
        }
        if self.model.starts.is_empty() {
            return Err(Diagnostic::error(end, "the model has no `init`"));
        }
        self.choose_ranks()?;
        Ok(self.model)
    }

    /// The invariant that no distinct processes satisfy the claim.
    fn never(&mut self, claim: &Claim<'s>) -> Result<PropertyKind> {
        let (prefix, distinct) = self.enter(&claim.parameters)?;
        self.in_claim = true;
        let mut condition = self.formula(&claim.formula, Some(true))?.negated();
        self.in_claim = false;
        if !distinct.is_empty() {
            condition = Expr::binary(Binary::Implies, Expr::join(Binary::And, distinct, claim.span), condition);
        }
        Ok(PropertyKind::Invariant(Predicate { prefix, condition }))
    }

    /// Starts a declaration. Returns its parameters, and the conditions that they are distinct.
    fn enter(&mut self, names: &[Name<'s>]) -> Result<(Vec<Prefix>, Vec<Expr>)> {
        self.scope.clear();
        let binders = self.bind_processes(names)?;
        self.parameters = binders.iter().map(|binder| self.local(binder.local)).collect();
        Ok((binders.into_iter().map(Prefix::Parameter).collect(), formula::distinct(&[], &self.parameters)))
    }

    fn bind_processes(&mut self, names: &[Name<'s>]) -> Result<Vec<Binder>> {
        let mut binders = Vec::new();
        for (at, &name) in limited(names)?.iter().enumerate() {
            if names[..at].iter().any(|earlier| earlier.text == name.text) {
                return Err(declared_twice(name));
            }
            binders.push(Binder { local: self.bind(name, self.process), domain: Domain::Type });
        }
        Ok(binders)
    }

    fn bind(&mut self, name: Name<'s>, ty: TypeId) -> LocalId {
        let local = self.model.add_local(Local { name: name.text.into(), ty, span: name.span });
        self.scope.push((name, self.local(local)));
        self.refer(name.span, name.span, |model| format!("{}: {}", name.text, model.type_name(ty)));
        local
    }

    fn local(&self, id: LocalId) -> Expr {
        Expr::new(ExprKind::Local(id), self.model[id].ty, self.model[id].span)
    }
}

fn limited<'n, 's>(names: &'n [Name<'s>]) -> Result<&'n [Name<'s>]> {
    match names.get(MAX_NAMES) {
        Some(extra) => Err(Diagnostic::error(extra.span, format!("this list is over the limit of {MAX_NAMES} names"))),
        None => Ok(names),
    }
}

fn declared_twice(name: Name) -> Diagnostic {
    Diagnostic::error(name.span, format!("`{}` is already declared", name.text))
}

fn unknown<'n>(what: &str, name: Name, known: impl Iterator<Item = &'n str>) -> Diagnostic {
    let advice = nearest(name.text, known).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default();
    Diagnostic::error(name.span, format!("unknown {what} `{}`{advice}", name.text))
}
