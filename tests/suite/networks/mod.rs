//! The encodings of networks and counters are trusted code. These tests try to make them prove too much.

mod barrier;
mod carrier;
mod directory;
mod layouts;
mod protocol;
mod simulation;
