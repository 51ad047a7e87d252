//! The integration tests. They are one crate, because each crate links the whole library anew.
//!
//! `cargo test --release --test suite bounds::` runs one module.

#[path = "../common/mod.rs"]
pub mod common;

mod abstraction;
mod bounds;
mod branching;
mod clock;
mod convert;
mod counts;
mod distributed;
mod evidence;
mod explore;
#[cfg(target_os = "linux")]
mod faults;
mod generated;
mod guided;
mod heap;
mod includes;
mod layers;
mod lsp;
mod murphi;
mod mutate;
mod networks;
mod numbers;
mod peaks;
mod peers;
mod progress;
mod proto;
mod protocols;
mod random_murphi;
mod random_promela;
mod reader_limits;
mod reduction;
mod report;
mod schema;
mod signoff;
mod simulate;
mod story;
mod symbolic;
mod temporal;
mod tutorial;
mod unknown;
mod walks;
mod wider;
