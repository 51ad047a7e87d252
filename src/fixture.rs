//! Models for unit tests, whose layers may not use a reader themselves.

use crate::model::{Language, Model};
use crate::source::Source;

pub fn proto(text: &str) -> Model {
    read(Language::Proto, text)
}

pub fn murphi(text: &str) -> Model {
    read(Language::Murphi, text)
}

pub fn promela(text: &str) -> Model {
    read(Language::Promela, text)
}

fn read(language: Language, text: &str) -> Model {
    let mut source = Source::new("model", text);
    crate::front::read(&mut source, language, &[], None).unwrap_or_else(|cause| panic!("{}", cause.located(&source)))
}
