//! Holds the order of the layers in docs/architecture.md.

use std::path::{Path, PathBuf};

const LAYERS: &[&str] = &[
    "source", "budget", "model", "front", "analysis", "system", "evidence", "convert", "encode", "lower", "check",
    "engine", "driver", "report", "api", "lsp", "cli",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")].into_iter().filter(|file| file.is_file()).collect(),
    }
}

/// The files of a layer that mention another.
fn uses(layer: &str, other: &str) -> Vec<PathBuf> {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
    assert!(!files.is_empty(), "there is no layer `{layer}`");
    let mentions = |file: &PathBuf| std::fs::read_to_string(file).unwrap().contains(&format!("crate::{other}"));
    files.into_iter().filter(mentions).collect()
}

#[test]
fn each_layer_uses_only_earlier_ones() {
    for (at, layer) in LAYERS.iter().enumerate() {
        for later in &LAYERS[at + 1..] {
            assert_eq!(uses(layer, later), Vec::<PathBuf>::new(), "`{layer}` uses `{later}`");
        }
    }
}

#[test]
fn only_the_driver_and_above_use_a_reader() {
    for layer in ["analysis", "system", "evidence", "encode", "lower", "check", "engine"] {
        assert_eq!(uses(layer, "front"), Vec::<PathBuf>::new());
    }
}
