//! Lowers the start states, and declares the state variables with the values that those leave in them.

use super::steps::{Lowering, Start, step};
use super::value::Sym;
use crate::lower::classify::PROCESSES;
use crate::lower::obstacle::Lowered;
use crate::model::{GlobalId, Rule};
use crate::system::{AtomId, Domain, Path, Segment, TermId, Update, Variable, VariableId};

impl Lowering<'_> {
    /// Finds the globals whose types are outside the fragment.
    pub(super) fn survey(&mut self) -> Lowered<()> {
        for global in &self.run.model.globals {
            let known = self.run.obstacles.len();
            self.run.survey(global.ty, 0, global.span)?;
            self.outside.push(self.run.obstacles.len() > known);
        }
        Ok(())
    }

    /// A process that a literal names is missing from the smallest instances. Each such has an
    /// input that says whether it is there, and a state variable that remembers.
    pub(super) fn existence_flags(&mut self) -> Vec<(AtomId, TermId, VariableId)> {
        let (run, mut flags) = (&mut self.run, Vec::new());
        let (Some((_, size)), Some(count)) = (run.universe.size, run.universe.process_count()) else { return flags };
        for (at, atom) in run.universe.sorts[0].named.clone().into_iter().enumerate().skip(1) {
            let least = (at as i128 + 1 - count.offset + count.slope - 1).div_euclid(count.slope);
            if least > 1 {
                let domain = Domain { atoms: vec![AtomId::FALSE, AtomId::TRUE], sort: None };
                let path = Path(vec![Segment::Has { position: at + 1, size: run.model[size].name.clone(), least }]);
                let input = run.build.new_variable(Variable::input(Default::default(), domain.clone()));
                let name = path.written(run.model.language);
                let state = Variable { path, name, indices: Default::default(), domain, is_input: false };
                flags.push((atom, run.build.read(input, &[]), run.build.new_variable(state)));
            }
        }
        flags
    }

    pub(super) fn start(
        &mut self,
        origin: usize,
        start: &Rule,
        flags: &[(AtomId, TermId, VariableId)],
        starts: &mut Vec<Start>,
    ) -> Lowered<()> {
        let (model, run) = (self.run.model, &mut self.run);
        run.memory.existence =
            flags.iter().map(|&(atom, input, _)| (atom, run.build.equal(input, TermId::TRUE))).collect();
        run.memory.store.clear();
        for (global, &is_outside) in model.globals.iter().zip(&self.outside) {
            let blank = if is_outside { Sym::Opaque } else { run.blank(global.ty, false, global.span)? };
            run.memory.store.push((blank, global.ty));
        }
        // The processes are numbered without gaps: where one is there, so are those before it.
        run.flow.assumed.clear();
        for at in 0..flags.len() {
            let exists = run.memory.existence[at].1;
            let ordered = match run.memory.existence.get(at + 1) {
                Some(&(_, next)) => run.build.implies(next, exists),
                None => {
                    let member = run.build.new_member(PROCESSES);
                    run.build.forall(member, exists)
                }
            };
            run.flow.assumed.push(ordered);
        }
        self.instances(&start.prefix, step(&start.name, origin), None, start.span, &mut |this, mut step| {
            this.fire(start)?;
            this.record_hazards(&step, None, start.span);
            let run = &mut this.run;
            if let Some(home) = run.universe.plan.home {
                let value = run.term_of(&run.memory.store[home.index()].0, start.span)?;
                if run.build.values(value).atoms.contains(&AtomId::UNDEFINED) {
                    return run.universe.again(|plan| plan.home = None);
                }
                run.flow.assumed.push(run.build.is(value, run.universe.sorts[0].named[0]));
            }
            step.guard = run.build.and(run.flow.assumed.iter().copied());
            step.updates = flags
                .iter()
                .map(|&(_, value, variable)| Update { variable, indices: Default::default(), value })
                .collect();
            let mut scalars = Vec::new();
            for at in (0..model.globals.len())
                .filter(|&at| Some(GlobalId::new(at)) != run.universe.plan.home)
                .collect::<Vec<_>>()
            {
                run.build.disassemble(&run.memory.store[at].0.clone(), &[], &mut scalars);
            }
            starts.push((step, scalars, start.span));
            Ok(())
        })
    }

    pub(super) fn declare_state(&mut self, starts: &[Start]) -> Lowered<()> {
        let (model, mut count) = (self.run.model, 0);
        for (at, global) in model.globals.iter().enumerate() {
            let mut scalars = Vec::new();
            let value = if self.outside[at] {
                Sym::Opaque
            } else if self.run.universe.plan.home == Some(GlobalId::new(at)) {
                Sym::Scalar(self.run.build.atom(self.run.universe.sorts[0].named[0]))
            } else {
                self.run.assemble(
                    global.ty,
                    Path(vec![Segment::Global(global.name.clone())]),
                    &[],
                    global.span,
                    &mut |run, path, mut domain, indices| {
                        run.check_size(global.span)?;
                        let starts_undefined = starts.iter().any(|(_, scalars, _)| {
                            scalars
                                .get(count)
                                .is_some_and(|scalar| run.build.values(scalar.1).atoms.contains(&AtomId::UNDEFINED))
                        });
                        domain.atoms.extend(
                            (starts_undefined || run.universe.plan.nullable.contains(&path))
                                .then_some(AtomId::UNDEFINED),
                        );
                        count += 1;
                        let sorts = indices.iter().map(|_| PROCESSES).collect();
                        let name = path.written(model.language);
                        let variable =
                            run.build.new_variable(Variable { path, name, indices: sorts, domain, is_input: false });
                        scalars.push(variable);
                        let indices: Vec<_> = indices.iter().map(|&index| run.build.bound(index)).collect();
                        Ok(run.build.read(variable, &indices))
                    },
                )?
            };
            self.state.push((value, global.ty));
            self.scalars.push(scalars);
        }
        Ok(())
    }
}
