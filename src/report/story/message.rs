//! A message in words.

use super::parts::Party;
use crate::model::{Cell, Model, TypeId, TypeKind};

/// Steps are positions in [`super::Story::steps`].
pub struct Message {
    pub channel: String,
    /// Its kind, such as `GetM`.
    pub label: String,
    /// With its fields, as in `GetM(src: Cache_1)`.
    pub text: String,
    /// `None` if the initial state has it.
    pub sent: Option<usize>,
    pub from: Option<Party>,
    pub taken: Option<usize>,
    /// `None` if nobody takes it, and several parties could.
    pub to: Option<Party>,
    /// Whether it was overwritten instead of received.
    pub is_lost: bool,
    /// The step that puts it aside for later.
    pub shelved: Option<usize>,
}

/// A record's fields, or any other value as one field without a name.
pub fn fields<'m, 'c>(model: &'m Model, ty: TypeId, cells: &'c [Cell]) -> Vec<(&'m str, TypeId, &'c [Cell])> {
    let TypeKind::Record(fields) = &model[ty].kind else { return vec![("", ty, cells)] };
    let cells = |at: usize| &cells[model.field_offset(ty, at)..][..model[fields[at].ty].cells];
    fields.iter().enumerate().map(|(at, field)| (&*field.name, field.ty, cells(at))).collect()
}

/// The position and the value of the first enum among the fields.
pub fn kind(model: &Model, ty: TypeId, cells: &[Cell]) -> Option<(usize, Cell)> {
    let fields = fields(model, ty, cells);
    let at = fields.iter().position(|&(_, ty, cells)| matches!(model[ty].kind, TypeKind::Enum(_)) && cells[0] != 0)?;
    Some((at, fields[at].2[0]))
}

/// A message's label and text. One without a kind goes by its mailbox's `name`, or by its values.
/// The cell at offset `tag` says only that the mailbox is full.
pub fn words(model: &Model, ty: TypeId, cells: &[Cell], mailbox: Option<(&str, usize)>) -> (String, String) {
    let all = fields(model, ty, cells);
    let kind = kind(model, ty, cells).map(|(at, _)| at);
    let is_tag = |at: usize| {
        mailbox.is_some_and(|(_, tag)| {
            tag == all[..at].iter().map(|field| field.2.len()).sum::<usize>() && all[at].1 == TypeId::BOOL
        })
    };
    let shown = all
        .iter()
        .enumerate()
        .filter(|&(at, (.., cells))| Some(at) != kind && !is_tag(at) && cells.iter().any(|&cell| cell != 0));
    let shown = shown.map(|(_, &(name, ty, cells))| match model.cells_name(ty, cells) {
        value if name.is_empty() || !model.processes.all.is_empty() => value,
        value => format!("{name}: {value}"),
    });
    let rest = shown.collect::<Vec<_>>().join(", ");
    match kind.map(|at| model.cells_name(all[at].1, all[at].2)).or(mailbox.map(|(name, _)| name.into())) {
        Some(label) if rest.is_empty() => (label.clone(), label),
        Some(label) => (label.clone(), format!("{label}({rest})")),
        None => {
            let text = if all.len() == 1 && !rest.is_empty() { rest } else { format!("({rest})") };
            (text.clone(), text)
        }
    }
}
