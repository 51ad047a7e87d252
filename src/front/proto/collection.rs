//! Expands extension types and their operations into the model form. All that an expansion adds
//! has the place of its use, so errors and traces point at the model and not at the extension.

use super::ast::{self, ExprKind as A, Name, Origin};
use super::call::check_arity;
use super::expr::is_repeatable;
use super::extension::Extension;
use super::scope::{Access, Context, Meaning, Names, Reader, fail, unknown};
use super::{Result, parse};
use crate::model::{Block, Bound, Expr, ExprKind, StmtKind, TypeId, TypeKind};
use crate::source::{Diagnostic, Span};

/// The deepest that operations may use other operations.
const MAX_EXPANSIONS: usize = 16;

/// One use of an extension as a type.
#[derive(Clone)]
pub struct Collection<'a> {
    pub extension: &'a dyn Extension,
    pub element: TypeId,
    capacity: Option<Bound>,
}

impl Collection<'_> {
    /// Whether only its own operations may change it, as they restore its canonical form.
    pub fn is_opaque(&self) -> bool {
        !self.extension.canonical_form().is_empty()
    }

    fn misread(&self, error: Diagnostic, span: Span) -> Diagnostic {
        Diagnostic::error(span, format!("in `{}`: {}", self.extension.name(), error.message))
    }

    fn operation(&self, name: &Name, span: Span) -> Result<ast::Function> {
        let text = self.extension.operations();
        let items = parse::items(text, Origin::At(span));
        let mut operations = Vec::new();
        for item in items.map_err(|error| self.misread(error, span))? {
            match item.kind {
                ast::ItemKind::Function(function) if function.name.text == name.text => return Ok(function),
                ast::ItemKind::Function(function) => operations.push(function.name.text),
                _ => return Err(self.misread(Diagnostic::general("each operation must be a `fn`"), span)),
            }
        }
        unknown(&format!("{} operation", self.extension.name()), name, operations.iter().map(String::as_str))
    }
}

impl<'a> Reader<'a> {
    /// Reads an extension's text, with only the extension's own names in force.
    fn expand<T>(
        &mut self,
        collection: &Collection,
        own: Option<TypeId>,
        span: Span,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.expansions >= MAX_EXPANSIONS {
            return fail(span, format!("operations use each other deeper than the limit of {MAX_EXPANSIONS}"));
        }
        let outer = std::mem::replace(&mut self.names, Names::new());
        self.expansions += 1;
        self.names.types.insert("Element".into(), (collection.element, span));
        self.names.types.extend(own.map(|ty| ("Self".into(), (ty, span))));
        if let Some(capacity) = &collection.capacity {
            self.bind("CAPACITY", capacity.expr.clone())?;
        }
        let result = self.scoped(inner);
        self.expansions -= 1;
        self.names = outer;
        result.map_err(|error| if self.expansions == 0 { collection.misread(error, span) } else { error })
    }

    fn bind(&mut self, name: &str, value: Expr) -> Result<()> {
        self.declare(&Name { text: name.into(), span: value.span }, Meaning::Value(value))
    }

    pub fn collection_type(&mut self, head: &ast::Expr, element: &ast::Type, span: Span) -> Result<TypeId> {
        let (name, capacity) = match &*head.kind {
            A::Index(name, capacity) if capacity.len() == 1 => (name, Some(self.bound(&capacity[0])?)),
            _ => (head, None),
        };
        let A::Name(name) = &*name.kind else {
            return fail(head.span, "expected a type such as `set` or `channel[4]`");
        };
        let element = self.ty(element)?;
        match (&*name.text, capacity.clone().filter(|_| self.expansions > 0)) {
            ("bag", Some(capacity)) => return self.add_type(TypeKind::Multiset { capacity, element }, span),
            ("sequence", Some(capacity)) => return self.add_type(TypeKind::Queue { capacity, element }, span),
            _ => {}
        }
        let Some(&extension) = self.extensions.iter().find(|extension| extension.name() == name.text) else {
            return unknown("collection type", name, self.extensions.iter().map(|extension| extension.name()));
        };
        let text = extension.encoding();
        match (text.contains("CAPACITY"), &capacity) {
            (true, None) => return fail(name.span, format!("this needs a capacity, as in `{}[4]`", name.text)),
            (false, Some(_)) => return fail(head.span, format!("`{}` takes no capacity", name.text)),
            _ => {}
        }
        let collection = Collection { extension, element, capacity };
        let first_new = TypeId::new(self.model.types.len());
        let ty =
            self.expand(&collection, None, span, |this| match this.ty(&parse::ty(text, Origin::At(span))?)? {
                ty if ty < first_new || this.collections.contains_key(&ty) => {
                    fail(span, "the encoding must be a new type, such as a record")
                }
                ty => Ok(ty),
            })?;
        if !matches!(self.model[ty].kind, TypeKind::Multiset { .. } | TypeKind::Queue { .. }) {
            self.starts_cleared.insert(ty);
        }
        self.collections.insert(ty, collection);
        Ok(ty)
    }

    /// Refuses a place within a value that only its own operations may change.
    pub fn check_opaque(&self, place: &Expr) -> Result<()> {
        let (ExprKind::Field(base, _) | ExprKind::Index(base, _), 0) = (&place.kind, self.expansions) else {
            return Ok(());
        };
        match self.collections.get(&base.ty).filter(|collection| collection.is_opaque()) {
            Some(it) => fail(place.span, format!("a `{}` is changed only by its operations", it.extension.name())),
            None => self.check_opaque(base),
        }
    }

    /// An operation of the receiver's type, with the types of its parameters.
    fn operation(
        &mut self,
        receiver: &Expr,
        name: &Name,
        span: Span,
    ) -> Result<(Collection<'a>, ast::Function, Vec<TypeId>)> {
        let Some(collection) = self.collections.get(&receiver.ty).cloned() else {
            let ty = self.model.type_name(receiver.ty);
            return fail(receiver.span, format!("expected a set, multiset or channel, found a value of type `{ty}`"));
        };
        let operation = collection.operation(name, span)?;
        let types = self.expand(&collection, Some(receiver.ty), span, |this| {
            let mut types = Vec::new();
            for group in &operation.parameters {
                if group.by_reference {
                    return fail(span, "an operation takes no `ref` parameter");
                }
                types.extend(std::iter::repeat_n(this.ty(&group.ty)?, group.names.len()));
            }
            Ok(types)
        })?;
        Ok((collection, operation, types))
    }

    fn operands(&mut self, name: &Name, types: &[TypeId], arguments: &[ast::Expr]) -> Result<Vec<Expr>> {
        check_arity(name, types.len(), arguments.len())?;
        types.iter().zip(arguments).map(|(&ty, argument)| self.typed(argument, ty)).collect()
    }

    pub fn query(&mut self, receiver: Expr, name: &Name, arguments: &[ast::Expr], span: Span) -> Result<Expr> {
        let (collection, operation, types) = self.operation(&receiver, name, span)?;
        let arguments = self.operands(name, &types, arguments)?;
        self.expand_query(&collection, &operation, receiver, arguments, span)
    }

    pub fn contains(&mut self, set: Expr, member: Expr) -> Result<Expr> {
        let name = Name { text: "contains".into(), span: set.span };
        let (collection, operation, types) = self.operation(&set, &name, name.span)?;
        check_arity(&name, types.len(), 1)?;
        if !self.compatible(member.ty, types[0]) {
            return self.mismatch(&member, types[0]);
        }
        let test = self.expand_query(&collection, &operation, set, vec![member], name.span)?;
        if test.ty == TypeId::BOOL { Ok(test) } else { self.mismatch(&test, TypeId::BOOL) }
    }

    /// A query that is one expression takes the place of its call; any other becomes a function.
    fn expand_query(
        &mut self,
        collection: &Collection,
        operation: &ast::Function,
        receiver: Expr,
        arguments: Vec<Expr>,
        span: Span,
    ) -> Result<Expr> {
        let Some(result) = &operation.result else {
            return fail(span, format!("`{}` gives no result", operation.name.text));
        };
        self.expand(collection, Some(receiver.ty), span, |this| match &operation.body {
            ast::Body::Expr(body) if is_repeatable(&receiver) && arguments.iter().all(is_repeatable) => {
                this.bind("self", receiver)?;
                for (name, argument) in operation.parameters.iter().flat_map(|group| &group.names).zip(arguments) {
                    this.declare(name, Meaning::Value(argument))?;
                }
                let ty = this.ty(result)?;
                let value = this.typed(body, ty)?;
                // A result is no place, or the model could change the receiver through it.
                let is_place = value.is_place() && collection.is_opaque();
                Ok(if value.ty == ty && !is_place { value } else { value.converted(ty) })
            }
            _ => {
                let id = this.function(operation, Some(receiver.ty))?;
                if !this.is_pure(id) {
                    return fail(span, "a query cannot make a free choice");
                }
                let parameters = this.model[id].parameters[1..].iter().map(|&local| this.model[local].ty);
                let copies = arguments.into_iter().zip(parameters).map(|(argument, ty)| argument.converted(ty));
                let arguments = [receiver].into_iter().chain(copies).collect();
                Ok(Expr::new(ExprKind::Call(id, arguments), this.model[id].result.expect("a query has a result"), span))
            }
        })
    }

    /// Expands an update in place, followed by the canonical form.
    pub fn update(
        &mut self,
        receiver: Expr,
        name: &Name,
        arguments: &[ast::Expr],
        span: Span,
        out: &mut Block,
    ) -> Result<()> {
        let (collection, operation, types) = self.operation(&receiver, name, span)?;
        let (ast::Body::Block(body), None) = (&operation.body, &operation.result) else {
            return fail(span, format!("`{}` changes nothing, and its result is not used", name.text));
        };
        let arguments = self.operands(name, &types, arguments)?;
        let canonical = collection.extension.canonical_form();
        let block = self.expand(&collection, Some(receiver.ty), span, |this| {
            let mut block = Vec::new();
            let mut values = Vec::new();
            let names = operation.parameters.iter().flat_map(|group| &group.names);
            for ((name, mut argument), ty) in names.zip(arguments).zip(types) {
                if !this.is_steady_value(&argument) || (argument.ty != ty && ty != TypeId::INTEGER) {
                    let (local, copy) = this.hidden_local(&name.text, ty, Access::Fixed, span);
                    block.push(StmtKind::Let(local, std::mem::replace(&mut argument, copy)).at(span));
                }
                values.push((name, argument));
            }
            let own = receiver.ty;
            // An update within an update of the same type leaves the canonical form to the outer one.
            let nested = this.updating == Some(own);
            let (receiver, first) = this.pinned(receiver);
            block.extend(first);
            this.bind("self", receiver)?;
            let outer = this.updating.replace(own);
            this.within(Context::Update, |this| {
                block.extend(this.scoped(|this| {
                    values.into_iter().try_for_each(|(name, value)| this.declare(name, Meaning::Value(value)))?;
                    this.block(body)
                })?);
                if !nested {
                    block.extend(this.block(&parse::statements(canonical, Origin::At(span))?)?);
                }
                Ok(())
            })?;
            this.updating = outer;
            Ok(block)
        })?;
        out.extend(if block.len() == 1 { block } else { vec![StmtKind::Block(block).at(span)] });
        Ok(())
    }
}
