//! The trace file: a run in the model's own names, so that it can be replayed after an edit.

use super::record::{Origin, parsed, written};
use super::{Ending, Trace, slot_order};
use crate::model::{Firing, Model, PropertyId, Rule, Value};
use crate::source::{Diagnostic, File, Source};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TraceFile {
    format: u32,
    #[serde(default)]
    origin: Origin,
    /// The name of the property that the trace breaks; none for a run that `simulate` saved.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub breaks: String,
    /// Whether multisets are sorted with a union's members as declared, where that differs from
    /// their written order.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unions_as_declared: bool,
    /// The constants besides N that the search changed, and which a replay takes from `origin`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<String>,
    start: Step,
    steps: Vec<Step>,
    ending: End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    rule: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<String>,
    /// The free choices in the order they are made: integers, or positions in a type from 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum End {
    State,
    Fault,
    Loop(usize),
}

impl TraceFile {
    pub fn new(model: &Model, trace: &Trace, source: &Source) -> Self {
        let step = |rules: &[Rule], firing: &Firing| {
            let rule = &rules[firing.rule];
            let arguments = rule.parameters().zip(&firing.arguments);
            Step {
                rule: rule.name.clone(),
                arguments: arguments.map(|(to, &value)| model.value_name(model[to.local].ty, Some(value))).collect(),
                choices: firing.choices.iter().map(Value::to_string).collect(),
            }
        };
        TraceFile {
            format: FORMAT,
            origin: Origin::new(model, source),
            breaks: model[trace.property].name.clone(),
            unions_as_declared: !model.reordered_unions.is_empty(),
            sizes: Vec::new(),
            start: step(&model.starts, &trace.start),
            steps: trace.steps.iter().map(|firing| step(&model.rules, firing)).collect(),
            ending: match trace.ending {
                Ending::State => End::State,
                Ending::Fault => End::Fault,
                Ending::Loop { start } => End::Loop(start),
            },
        }
    }

    /// A run that breaks no property.
    pub fn of_run(model: &Model, start: &Firing, steps: &[Firing], source: &Source) -> Self {
        let trace =
            Trace { property: PropertyId::RANGE, start: start.clone(), steps: steps.to_vec(), ending: Ending::State };
        TraceFile { breaks: String::new(), ..TraceFile::new(model, &trace, source) }
    }

    pub fn parse(file: &File) -> Result<Self, Diagnostic> {
        parsed(file, "trace file", FORMAT, |file: &Self| file.format)
    }

    pub fn to_ron(&self) -> String {
        written(self, 2) + "\n"
    }

    pub fn has_constants(&self) -> bool {
        !self.origin.constants.is_empty()
    }

    /// The value that an integer constant had in the instance of the trace.
    pub fn constant(&self, name: &str) -> Option<Value> {
        self.origin.constants.get(name)?.parse().ok()
    }

    /// The trace over the model's rules, or why its names do not fit.
    pub fn resolve(&self, model: &Model) -> Result<Trace, String> {
        let steps = self.steps.iter().zip(1..).map(|(step, number)| {
            step.resolve(model, &model.rules).map_err(|cause| format!("step {number} does not fit: {cause}"))
        });
        let start = self.start.resolve(model, &model.starts);
        let mut trace = Trace {
            property: match &*self.breaks {
                "" => PropertyId::RANGE,
                name => model.property_named(name).map_err(|cause| cause.message)?,
            },
            start: start.map_err(|cause| format!("the start state does not fit: {cause}"))?,
            steps: steps.collect::<Result<_, _>>()?,
            ending: match self.ending {
                End::State => Ending::State,
                End::Fault => Ending::Fault,
                End::Loop(start) => Ending::Loop { start },
            },
        };
        if !self.unions_as_declared && !model.reordered_unions.is_empty() {
            slot_order::renumber(model, &mut trace);
        }
        Ok(trace)
    }
}

impl Step {
    fn resolve(&self, model: &Model, rules: &[Rule]) -> Result<Firing, String> {
        let name = &self.rule;
        let rule = rules.iter().position(|rule| rule.name == *name).ok_or(format!("the model has no rule `{name}`"))?;
        if self.arguments.len() > rules[rule].parameters().count() {
            return Err(format!("`{name}` has fewer parameters"));
        }
        let arguments = rules[rule].parameters().zip(&self.arguments).map(|(parameter, text)| {
            let ty = model[parameter.local].ty;
            let value = if model[ty].is_numeric() {
                text.parse().ok()
            } else {
                model[ty].values().find(|&value| model.value_name(ty, Some(value)) == *text)
            };
            value.ok_or_else(|| format!("{} has no value `{text}`", model.type_name(ty)))
        });
        let choices = self.choices.iter().map(|text| text.parse().map_err(|_| format!("`{text}` is not a number")));
        Ok(Firing {
            rule,
            arguments: arguments.collect::<Result<_, _>>()?,
            choices: choices.collect::<Result<_, _>>()?,
        })
    }
}
