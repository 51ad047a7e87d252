//! The library's public face: read a `.proto` model, with types of one's own, and check it.

use crate::budget::{Budget, STACK_BYTES};
use crate::driver::outcome::{Answer, Outcome};
use crate::driver::{explore, prove};
use crate::engine::explicit::{Plugins, SearchOrder, StateStore};
use crate::front::proto::{self, Extension};
use crate::model::Model;
use crate::report::{Run, json};
use crate::source::Source;
use std::sync::Arc;

/// Runs `work` on threads whose stacks hold the deepest model that a reader accepts.
fn with_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started").install(work)
}

/// A `.proto` model that has been read.
pub struct Protocol {
    model: Arc<Model>,
    source: Source,
}

impl Protocol {
    /// Reads `text`. `constants` are as `-D NAME=VALUE`. An `include` looks beside `name`.
    /// An error is `name:line:column: cause`.
    pub fn read(
        name: &str,
        text: &str,
        constants: &[(&str, &str)],
        extensions: &[&dyn Extension],
    ) -> Result<Self, String> {
        let mut source = Source::new(name, text);
        let defines: Vec<_> = constants.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let model = with_deep_stacks(|| proto::read(&mut source, &defines, extensions, None));
        let mut model = model.map_err(|error| error.located(&source))?;
        model.number_repeated_names();
        Ok(Protocol { model: Arc::new(model), source })
    }

    /// Checks every property at the declared size. The answer is that of `paramcheck explore --json`.
    pub fn explore(&self) -> serde_json::Value {
        self.answer("explore", |budget| explore::explore(&self.model, &explore::Options::default(), budget))
    }

    /// As [`Protocol::explore`], with an order and stores of one's own, and no partial-order reduction.
    pub fn explore_with<O: SearchOrder + 'static, S: StateStore + 'static>(
        &self,
        order: impl Fn() -> O + Send + Sync + 'static,
        store: impl Fn() -> S + Send + Sync + 'static,
    ) -> serde_json::Value {
        let plugins =
            Plugins { order: Arc::new(move || Box::new(order())), store: Arc::new(move || Box::new(store())) };
        let options = explore::Options { plugins: Some(plugins), por: explore::Switch::Off, ..Default::default() };
        self.answer("explore", |budget| explore::explore(&self.model, &options, budget))
    }

    /// Decides every property for every number of processes, as `paramcheck prove --json` does.
    pub fn prove(&self) -> serde_json::Value {
        self.answer("prove", |budget| prove::prove(&self.model, &prove::Options::default(), budget))
    }

    fn answer(&self, command: &'static str, drive: impl FnOnce(&Budget) -> Outcome + Send) -> serde_json::Value {
        let document = with_deep_stacks(|| {
            let (source, model) = (self.source.clone(), Some(self.model.clone()));
            let mut outcome = drive(&Budget::unlimited());
            if let Answer::Unknown(reason) = &mut outcome.answer {
                self.model.processes.explain(reason);
            }
            json::document(&[Run::new(command, source, model, outcome)])
        });
        serde_json::from_str(&document).expect("the report is JSON")
    }
}
