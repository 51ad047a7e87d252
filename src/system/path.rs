//! What identifies a variable: the way from a global of the model to one of its scalars.
//!
//! Distinct paths have distinct [`Path::stored`] spellings, whatever the names in them.

use crate::model::{Language, Wording};

/// What selects an element of an array or a set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    /// The variable's next index, which ranges over a sort.
    Member,
    /// The value with this name.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Global(String),
    Field(String),
    /// An element of an array, or a position of a queue.
    Element(Selector),
    /// Whether a set holds a value.
    Contains(Selector),
    /// How many elements a queue holds.
    Length,
    /// Whether the instance has the named process at this position, as it does once `size` is `least`.
    Has {
        position: usize,
        size: String,
        least: i128,
    },
    /// One of the parts into which a variable with many values is split.
    Band(usize),
}

/// A free choice has an empty path, as no lemma may name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(pub Vec<Segment>);

/// Text, cut at each [`Selector::Member`].
pub type Pieces = Vec<String>;

impl Path {
    pub fn then(&self, segment: Segment) -> Path {
        Path([&self.0[..], &[segment]].concat())
    }

    /// The spelling in files, which is the same for every language.
    pub fn stored(&self) -> Pieces {
        self.spell(None)
    }

    /// The path as an expression of a model's language.
    pub fn written(&self, language: Language) -> Pieces {
        self.spell(Some(language))
    }

    /// The global and its fields, as in `Cache.State`.
    pub fn fields(&self) -> String {
        let names = self.0.iter().filter_map(|segment| match segment {
            Segment::Global(name) | Segment::Field(name) => Some(name.as_str()),
            _ => None,
        });
        names.collect::<Vec<_>>().join(".")
    }

    /// How the user speaks of the variable, if an encoding has made it.
    pub fn wording<'w>(&self, wordings: &'w [Wording]) -> Option<&'w Wording> {
        let piece = |segment: &Segment| match segment {
            Segment::Global(name) => Some(name.clone()),
            Segment::Field(name) => Some(format!(".{name}")),
            Segment::Element(_) => Some("[]".into()),
            Segment::Band(_) => Some(String::new()),
            _ => None,
        };
        let place = self.0.iter().map(piece).collect::<Option<String>>()?;
        wordings.iter().find(|wording| wording.place == place)
    }

    pub fn is_band(&self) -> bool {
        matches!(self.0.last(), Some(Segment::Band(_)))
    }

    fn spell(&self, language: Option<Language>) -> Pieces {
        let name = |name: &str| match language {
            None | Some(Language::Proto) if !name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') => {
                format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
            }
            _ => name.to_string(),
        };
        let mut pieces = vec![String::new()];
        let select = |pieces: &mut Pieces, before: &str, selector: &Selector, after: &str| {
            append(pieces, before);
            match selector {
                Selector::Member => pieces.push(String::new()),
                Selector::Named(value) => append(pieces, &name(value)),
            }
            append(pieces, after);
        };
        for (at, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Global(global) => append(&mut pieces, &name(global)),
                Segment::Field(field) => append(&mut pieces, &format!(".{}", name(field))),
                Segment::Length => append(&mut pieces, ".len()"),
                Segment::Element(selector) => {
                    let is_second =
                        language == Some(Language::Cubicle) && matches!(self.0[at - 1], Segment::Element(_));
                    if let (true, Some(last)) = (is_second, pieces.last_mut()) {
                        last.pop();
                    }
                    select(&mut pieces, if is_second { "," } else { "[" }, selector, "]");
                }
                Segment::Contains(selector) if language == Some(Language::Murphi) && pieces.len() == 1 => {
                    let set = std::mem::take(&mut pieces[0]);
                    select(&mut pieces, &format!("(multisetcount(slot_: {set}, {set}[slot_] = "), selector, ") > 0)");
                }
                Segment::Contains(selector) => select(&mut pieces, ".contains(", selector, ")"),
                Segment::Has { position, .. } if language.is_none() => pieces[0] = format!("has({position})"),
                Segment::Has { size, least, .. } => pieces[0] = format!("({size} >= {least})"),
                Segment::Band(band) if language.is_none() => append(&mut pieces, &format!(".band({band})")),
                Segment::Band(_) => {}
            }
        }
        pieces
    }
}

fn append(pieces: &mut Pieces, text: &str) {
    pieces.last_mut().into_iter().for_each(|last| *last += text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_like_paths_are_quoted() {
        let field = Path(vec![Segment::Global("a".into()), Segment::Field("b".into())]);
        let global = Path(vec![Segment::Global("a.b".into())]);
        assert_eq!((field.stored(), global.stored()), (vec!["a.b".into()], vec![r#""a.b""#.into()]));
    }

    #[test]
    fn each_language_has_its_own_indices() {
        let index = Segment::Element(Selector::Member);
        let matrix = Path(vec![Segment::Global("M".into()), index.clone(), index]);
        assert_eq!(matrix.written(Language::Cubicle), ["M[", ",", "]"]);
        assert_eq!(matrix.stored(), ["M[", "][", "]"]);
    }
}
