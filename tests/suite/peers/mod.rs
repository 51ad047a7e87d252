//! Comparisons with other tools, which must be installed. Each test is ignored unless asked for.

#[cfg(unix)]
mod chromium;
mod rumur;
mod rumur_lemmas;
mod smt;
mod spin;
mod verilator;
mod waveform;
