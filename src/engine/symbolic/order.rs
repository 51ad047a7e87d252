//! The order of the cells in the diagrams.
//!
//! Cells that belong to one process are correlated, so they go together: first what belongs to
//! none, then index by index across all the arrays, or process by process where a model has them.

use crate::model::{Model, TypeId, TypeKind};

/// Gives each cell of a value the index of the outermost array around it, if that indexes processes
/// or the like rather than named things.
fn owners(model: &Model, ty: TypeId, all: &mut Vec<Option<u64>>) {
    match &model[ty].kind {
        _ if model[ty].cells == 0 => {}
        TypeKind::Record(fields) => fields.iter().for_each(|field| owners(model, field.ty, all)),
        TypeKind::Array { index, element } => (0..model[*index].count).for_each(|at| match model[*index].kind {
            TypeKind::Bool | TypeKind::Enum(_) => owners(model, *element, all),
            _ if is_data(model, *index) => owners(model, *element, all),
            _ => all.resize(all.len() + model[*element].cells, Some(at)),
        }),
        _ => all.resize(all.len() + model[ty].cells, None),
    }
}

fn is_data(model: &Model, index: TypeId) -> bool {
    model.process_type.is_some_and(|process| model.members(index).iter().all(|member| member.0 != process))
}

/// The cells from the top of the diagrams down.
pub fn order(model: &Model) -> Vec<usize> {
    let mut owner = Vec::new();
    model.globals.iter().for_each(|global| owners(model, global.ty, &mut owner));
    for (at, process) in (0..).zip(&model.processes.all) {
        let channels = process.receives_alone.iter();
        for global in process.variables.iter().chain([&process.location]).chain(channels).map(|&id| &model[id]) {
            owner[global.offset..][..model[global.ty].cells].fill(Some(at));
        }
    }
    let mut cells: Vec<_> = (0..owner.len()).collect();
    cells.sort_by_key(|&cell| owner[cell]);
    cells
}

#[cfg(test)]
mod tests {
    #[test]
    fn shared_cells_come_first_and_then_each_process() {
        let model = crate::fixture::proto(
            "process P[2]; var a: [P] bool = false; var g: bool = false; var b: [P] bool = false;",
        );
        assert_eq!(super::order(&model), [2, 0, 3, 1, 4]);
    }
}
