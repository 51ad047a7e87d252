//! Runs a command under GNU time.

use std::path::Path;
use std::process::Command;

/// What a run printed, its elapsed and processor seconds, and its peak in bytes.
pub struct Measured {
    pub printed: String,
    pub elapsed: f64,
    pub processor: f64,
    pub peak: f64,
}

pub fn measure(folder: &Path, command: &[&str]) -> Measured {
    let output = Command::new("time").args(["-f", "%e %U %S %M"]).args(command).current_dir(folder).output();
    let output = output.expect("GNU time is installed");
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{command:?} failed:\n{printed}{errors}");
    let figures: Vec<f64> = errors.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    Measured { printed, elapsed: figures[0], processor: figures[1] + figures[2], peak: figures[3] * 1024.0 }
}
