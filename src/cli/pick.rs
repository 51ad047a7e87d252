//! `simulate --pick`: asks on standard error for each step, and reads the answer from standard input.

use crate::driver::simulate::{Choice, Walk};
use crate::model::Firing;
use crate::report::trace;
use crate::source::Source;

const PROMPT: &str = "A number, Enter for any, u to undo, q to stop: ";

pub fn ask(walk: &Walk, offered: &[&Firing], source: &Source) -> Choice {
    super::complain(&trace::menu(walk, offered, source));
    loop {
        super::complain(PROMPT);
        let mut line = String::new();
        if !matches!(std::io::stdin().read_line(&mut line), Ok(1..)) {
            return Choice::Stop;
        }
        match (line.trim(), line.trim().parse::<usize>()) {
            ("", _) => return Choice::Random,
            ("u", _) => return Choice::Undo,
            ("q", _) => return Choice::Stop,
            (_, Ok(number @ 1..)) if number <= offered.len() => return Choice::Take(number - 1),
            _ => super::complain(&format!("The steps are numbered from 1 to {}.\n", offered.len())),
        }
    }
}
