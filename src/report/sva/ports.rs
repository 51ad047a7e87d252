//! The parameters and ports of the checker: one port for each scalar field of each variable.

use super::code::{Writer, Written};
use crate::model::{Binary, ExprKind, TypeId, TypeKind};
use std::rc::Rc;

/// The ports that hold a value of some type.
pub enum Shape {
    /// A position in [`Writer::ports`].
    Scalar(usize),
    Record(Vec<Rc<Shape>>),
    Array(Rc<Shape>),
    /// The port of a multiset's valid bits or of a queue's length, and the elements.
    Collection(usize, Rc<Shape>),
    /// Why it has no ports.
    Absent(&'static str),
}

pub struct Port {
    pub name: String,
    dimensions: String,
    width: String,
    remark: String,
    /// The port that says whether it is defined, once some claim asks.
    pub defined: Option<String>,
}

impl Writer<'_> {
    /// Names the constants and the enum values, and gives each variable its ports.
    pub(super) fn declare(&mut self) {
        let model = self.model;
        for constant in &model.constants {
            let name = self.names.fresh(&constant.name);
            let is_free = matches!(constant.definition.kind, ExprKind::Literal(_));
            let is_derived = matches!(
                constant.definition.kind,
                ExprKind::Constant(_)
                    | ExprKind::Binary(Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide, ..)
            );
            let value = if is_free || is_derived { self.number(&constant.definition) } else { Err("") };
            let value = value.or_else(|_| super::code::literal(constant.value));
            let keyword = if is_free { "parameter" } else { "localparam" };
            self.parameters.extend(value.iter().map(|value| format!("{keyword} int {name} = {value}")));
            self.constants.push(value.map(|_| name));
        }
        let globals = model.globals.iter().map(|global| self.shape(&global.name, global.ty, "")).collect();
        self.globals = globals;
        for (at, ty) in model.types.iter().enumerate() {
            if let TypeKind::Enum(values) = &ty.kind {
                let prefix = ty.name.as_ref().map(|name| format!("{name}_")).unwrap_or_default();
                let values = values.iter().map(|value| self.names.fresh(&format!("{prefix}{value}")));
                self.enums.insert(TypeId::new(at), values.collect());
            }
        }
    }

    fn shape(&mut self, name: &str, ty: TypeId, dimensions: &str) -> Rc<Shape> {
        Rc::new(self.try_shape(name, ty, dimensions).unwrap_or_else(Shape::Absent))
    }

    fn try_shape(&mut self, name: &str, ty: TypeId, dimensions: &str) -> Written<Shape> {
        let model = self.model;
        let within = |count: &str| format!("{dimensions}[{count}-1:0]");
        Ok(match &model[ty].kind {
            _ if model[ty].cells == 0 => return Err("a value that holds nothing"),
            TypeKind::Record(fields) => Shape::Record(
                fields
                    .iter()
                    .map(|field| self.shape(&format!("{name}_{}", field.name), field.ty, dimensions))
                    .collect(),
            ),
            TypeKind::Array { index, element } => {
                let dimensions = within(&self.count(*index)?);
                Shape::Array(self.shape(name, *element, &dimensions))
            }
            TypeKind::Multiset { capacity, element } => {
                let dimensions = within(&self.number(&capacity.expr)?);
                let valid =
                    self.port(&format!("{name}_valid"), &dimensions, String::new(), "which slots are occupied".into());
                Shape::Collection(valid, self.shape(name, *element, &dimensions))
            }
            TypeKind::Queue { capacity, element } => {
                let capacity = self.number(&capacity.expr)?;
                let length =
                    self.port(&format!("{name}_length"), dimensions, bits(&capacity), "the oldest is at 0".into());
                Shape::Collection(length, self.shape(name, *element, &within(&capacity)))
            }
            _ => {
                let width = self.width(ty)?;
                Shape::Scalar(self.port(name, dimensions, width, format!("of type {}", model.type_name(ty))))
            }
        })
    }

    fn port(&mut self, name: &str, dimensions: &str, width: String, remark: String) -> usize {
        self.ports.push(Port {
            name: self.names.fresh(name),
            dimensions: dimensions.into(),
            width,
            remark,
            defined: None,
        });
        self.ports.len() - 1
    }

    /// A number that may be negative has 32 bits.
    fn width(&mut self, ty: TypeId) -> Written<String> {
        let model = self.model;
        Ok(match &model[ty].kind {
            TypeKind::Bool => String::new(),
            TypeKind::Integer => "[31:0]".into(),
            TypeKind::Range { low, high } => {
                let (_, high) = (self.number(&low.expr)?, self.number(&high.expr)?);
                if matches!(low.expr.kind, ExprKind::Literal(0..)) && model[ty].count > 1 {
                    bits(&high)
                } else {
                    "[31:0]".into()
                }
            }
            TypeKind::Enum(values) => format!("[{}:0]", (values.len() - 1).max(1).ilog2()),
            _ => bits(&self.count(ty)?),
        })
    }

    /// How many values a scalar type has, at any size.
    pub(super) fn count(&mut self, ty: TypeId) -> Written<String> {
        let model = self.model;
        match &model[ty].kind {
            TypeKind::Scalarset { size, .. } => self.number(&size.expr),
            TypeKind::Range { low, high } => {
                Ok(format!("({} - {} + 1)", self.number(&high.expr)?, self.number(&low.expr)?))
            }
            TypeKind::Union(members) => {
                let counts: Vec<_> = members.iter().map(|&member| self.count(member)).collect::<Written<_>>()?;
                Ok(format!("({})", counts.join(" + ")))
            }
            _ => super::code::literal(model[ty].count.into()),
        }
    }

    /// All that stands between the module's name and its checks.
    pub fn declarations(&self) -> String {
        let mut ports = vec![("input logic clk".to_owned(), ""), ("input logic rst_n".to_owned(), "active low")];
        for Port { name, dimensions, width, remark, defined } in &self.ports {
            let input = |size: String, name| {
                ["input logic", &size, name].into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
            };
            ports.push((input(format!("{dimensions}{width}"), name), remark));
            ports.extend(defined.iter().map(|defined| (input(dimensions.clone(), defined), "whether it has a value")));
        }
        let last = ports.len() - 1;
        let ports = ports.iter().enumerate().map(|(at, (port, remark))| {
            let remark = if remark.is_empty() {
                String::new()
            } else {
                format!("  // {}", crate::report::terminal::plain(remark))
            };
            format!("  {port}{}{remark}\n", if at < last { "," } else { "" })
        });
        let enums = self.enums.values().map(|values| {
            let values: Vec<_> = values.iter().enumerate().map(|(number, name)| format!("{name} = {number}")).collect();
            format!("  localparam int {};\n", values.join(", "))
        });
        let parameters = if self.parameters.is_empty() {
            String::new()
        } else {
            format!("#(\n  {}\n) ", self.parameters.join(",\n  "))
        };
        format!("{parameters}(\n{});\n{}{}", ports.collect::<String>(), enums.collect::<String>(), self.functions)
    }
}

/// The dimension for the numbers from 0 to `greatest`.
fn bits(greatest: &str) -> String {
    format!("[$clog2({greatest} + 1)-1:0]")
}
