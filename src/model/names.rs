//! Types, values and cells in the model's own words.

use super::{Cell, Language, Model, TypeId, TypeKind, Value};

/// A variable that stands for part of a network or a counter, in the words of the user's model.
/// In each text, `{0}` is the variable's first index, `{1}` its second, and so on.
#[derive(Clone, Debug)]
pub struct Wording {
    /// As in `Home.sharers[]`.
    pub place: String,
    pub name: String,
    /// With none, it is shown as an ordinary variable. While it is undefined, none of them holds.
    pub facts: Vec<Meaning>,
    /// It may change while the state that the encoding stands for does not.
    pub is_auxiliary: bool,
}

/// What it means that a variable has some value, and that it has not.
#[derive(Clone, Debug)]
pub struct Meaning {
    pub value: String,
    pub holds: String,
    pub fails: String,
}

impl Meaning {
    /// The two halves of a sentence, and what goes between them in each case.
    pub fn new(value: impl ToString, sentence: [&str; 2], holds: &str, fails: &str) -> Meaning {
        let with = |verb| format!("{}{verb}{}", sentence[0], sentence[1]);
        Meaning { value: value.to_string(), holds: with(holds), fails: with(fails) }
    }
}

impl Wording {
    /// `Net[{0}]` for `Net[]`.
    pub fn template(place: &str) -> String {
        let mut pieces = place.split("[]");
        let first = pieces.next().unwrap_or_default().to_string();
        pieces.enumerate().fold(first, |text, (at, piece)| format!("{text}[{{{at}}}]{piece}"))
    }
}

impl Model {
    pub fn type_name(&self, id: TypeId) -> String {
        let ty = &self[id];
        let list = |names: Vec<String>| names.join(", ");
        ty.name.clone().unwrap_or_else(|| match &ty.kind {
            TypeKind::Bool if self.language == Language::Murphi => "boolean".into(),
            TypeKind::Bool => "bool".into(),
            TypeKind::Integer => "int".into(),
            TypeKind::Range { low, high } => format!("{}..{}", low.value, high.value),
            TypeKind::Enum(names) => format!("enum {{{}}}", names.join(", ")),
            TypeKind::Scalarset { .. } => "scalarset".into(),
            TypeKind::Union(members) => {
                format!("union {{{}}}", list(members.iter().map(|&ty| self.type_name(ty)).collect()))
            }
            TypeKind::Record(fields) => {
                format!("record {{{}}}", list(fields.iter().map(|field| field.name.clone()).collect()))
            }
            TypeKind::Array { index, element } => {
                format!("array [{}] of {}", self.type_name(*index), self.type_name(*element))
            }
            TypeKind::Multiset { element, .. } => format!("multiset of {}", self.type_name(*element)),
            TypeKind::Queue { element, .. } => format!("channel of {}", self.type_name(*element)),
        })
    }

    /// A scalar; `None` is the undefined value. Members of a scalarset count from 1.
    pub fn value_name(&self, ty: TypeId, value: Option<Value>) -> String {
        let Some(value) = value else {
            return if self.language == Language::Proto { "null" } else { "undefined" }.into();
        };
        let (ty, value) = self.member_of(ty, value);
        match (&self[ty].kind, self.language) {
            (TypeKind::Bool, Language::Cubicle) => if value == 0 { "False" } else { "True" }.into(),
            (TypeKind::Bool, _) => (value != 0).to_string(),
            (TypeKind::Enum(names), _) => names[value as usize].clone(),
            (TypeKind::Scalarset { .. }, Language::Cubicle) if self.process_type == Some(ty) => {
                format!("#{}", value + 1)
            }
            (TypeKind::Scalarset { .. }, _) => format!("{}_{}", self.type_name(ty), value + 1),
            _ => value.to_string(),
        }
    }

    /// A whole value on one line.
    pub fn cells_name(&self, ty: TypeId, cells: &[Cell]) -> String {
        let parts = |parts: Vec<String>| parts.join(", ");
        let elements = |element: TypeId, cells: &[Cell], count: usize| {
            let size = self[element].cells;
            parts((0..count).map(|at| self.cells_name(element, &cells[at * size..][..size])).collect())
        };
        match &self[ty].kind {
            TypeKind::Record(fields) => {
                let fields = fields.iter().enumerate().map(|(at, field)| {
                    let cells = &cells[self.field_offset(ty, at)..][..self[field.ty].cells];
                    format!("{}: {}", field.name, self.cells_name(field.ty, cells))
                });
                format!("{{{}}}", parts(fields.collect()))
            }
            TypeKind::Array { index, element } => {
                format!("[{}]", elements(*element, cells, self[*index].count as usize))
            }
            TypeKind::Queue { element, .. } => format!("[{}]", elements(*element, &cells[1..], cells[0] as usize)),
            TypeKind::Multiset { element, .. } => {
                let slots = cells.chunks(self[*element].cells + 1).filter(|slot| slot[0] != 0);
                format!("{{{}}}", parts(slots.map(|slot| self.cells_name(*element, &slot[1..])).collect()))
            }
            _ => self.value_name(ty, self[ty].decode(cells[0])),
        }
    }

    /// Every scalar, multiset and queue of the state: its name, its type and its first cell.
    pub fn places(&self) -> Vec<(String, TypeId, usize)> {
        let mut places = Vec::new();
        for global in &self.globals {
            self.add_places(global.name.clone(), global.ty, global.offset, &mut places);
        }
        places
    }

    fn add_places(&self, name: String, ty: TypeId, mut offset: usize, places: &mut Vec<(String, TypeId, usize)>) {
        match &self[ty].kind {
            TypeKind::Record(fields) => {
                for field in fields {
                    self.add_places(format!("{name}.{}", field.name), field.ty, offset, places);
                    offset += self[field.ty].cells;
                }
            }
            TypeKind::Array { index, element } => {
                for value in self[*index].values() {
                    self.add_places(
                        self.indexed(&name, &self.value_name(*index, Some(value))),
                        *element,
                        offset,
                        places,
                    );
                    offset += self[*element].cells;
                }
            }
            _ => places.push((name, ty, offset)),
        }
    }

    /// `array[index]`; Cubicle writes a second index after a comma.
    pub fn indexed(&self, array: &str, index: &str) -> String {
        match array.strip_suffix(']') {
            Some(open) if self.language == Language::Cubicle => format!("{open},{index}]"),
            _ => format!("{array}[{index}]"),
        }
    }
}
