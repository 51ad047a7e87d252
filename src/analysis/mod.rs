//! Facts about a model, each computed in one place. Nothing here changes a model.

pub mod branches;
pub mod buffers;
pub mod fold;
pub mod footprint;
pub mod pieces;
pub mod roles;
pub mod sizes;
