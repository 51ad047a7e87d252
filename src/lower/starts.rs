//! Lowers the start states, and declares the state variables with the values that those leave in them.

use super::universe::Lowered;
use super::value::Sym;
use super::{Lowering, Start, step};
use crate::model::{GlobalId, Rule};
use crate::system::{AtomId, Domain, SortId, TermId, Update, Variable, VariableId};

impl Lowering<'_> {
    /// A process that a literal names is missing from the smallest instances. Each such has an
    /// input that says whether it is there, and a state variable that remembers.
    pub(super) fn existence_flags(&mut self) -> Vec<(AtomId, TermId, VariableId)> {
        let (run, mut flags) = (&mut self.run, Vec::new());
        let (Some((_, size)), Some(count)) = (run.universe.size, run.universe.process_count()) else { return flags };
        for (at, atom) in run.universe.sorts[0].named.clone().into_iter().enumerate().skip(1) {
            let least = (at as i128 + 1 - count.offset + count.slope - 1).div_euclid(count.slope);
            if least > 1 {
                let domain = Domain { atoms: vec![AtomId::FALSE, AtomId::TRUE], sort: None };
                let name = vec![format!("({}{} >= {least})", run.model[size].name, " ".repeat(flags.len()))];
                let state = Variable { name, indices: Default::default(), domain, is_input: false };
                let input = run.build.new_variable(Variable {
                    name: vec![format!("size {at}")],
                    is_input: true,
                    ..state.clone()
                });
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
        run.existence = flags.iter().map(|&(atom, input, _)| (atom, run.build.equal(input, TermId::TRUE))).collect();
        run.store.clear();
        for global in &model.globals {
            let blank = run.blank(global.ty, false, global.span)?;
            run.store.push((blank, global.ty));
        }
        // The processes are numbered without gaps: where one is there, so are those before it.
        run.assumed.clear();
        for at in 0..flags.len() {
            let exists = run.existence[at].1;
            let ordered = match run.existence.get(at + 1) {
                Some(&(_, next)) => run.build.implies(next, exists),
                None => {
                    let member = run.build.new_member();
                    run.build.forall(member, exists)
                }
            };
            run.assumed.push(ordered);
        }
        self.instances(&start.prefix, step(&start.name, origin), None, start.span, &mut |this, mut step| {
            this.fire(start)?;
            this.record_hazards(&step, None, start.span);
            let run = &mut this.run;
            if let Some(home) = run.universe.plan.home {
                let value = run.term_of(&run.store[home.index()].0, start.span)?;
                if run.build.values(value).atoms.contains(&AtomId::UNDEFINED) {
                    return run.universe.again(|plan| plan.home = None);
                }
                run.assumed.push(run.build.is(value, run.universe.sorts[0].named[0]));
            }
            step.guard = run.build.and(run.assumed.iter().copied());
            step.updates = flags
                .iter()
                .map(|&(_, value, variable)| Update { variable, indices: Default::default(), value })
                .collect();
            let mut scalars = Vec::new();
            for at in (0..model.globals.len())
                .filter(|&at| Some(GlobalId::new(at)) != run.universe.plan.home)
                .collect::<Vec<_>>()
            {
                run.disassemble(&run.store[at].0.clone(), &[], &mut scalars);
            }
            starts.push((step, scalars, start.span));
            Ok(())
        })
    }

    pub(super) fn declare_state(&mut self, starts: &[Start]) -> Lowered<()> {
        let (model, mut count) = (self.run.model, 0);
        for (at, global) in model.globals.iter().enumerate() {
            let mut scalars = Vec::new();
            let value = if self.run.universe.plan.home == Some(GlobalId::new(at)) {
                Sym::Scalar(self.run.build.atom(self.run.universe.sorts[0].named[0]))
            } else {
                self.run.assemble(
                    global.ty,
                    vec![global.name.clone()],
                    &[],
                    global.span,
                    &mut |run, name, mut domain, indices| {
                        run.check_size(global.span)?;
                        let starts_undefined = starts.iter().any(|(_, scalars, _)| {
                            run.build.values(scalars[count].1).atoms.contains(&AtomId::UNDEFINED)
                        });
                        domain.atoms.extend(
                            (starts_undefined || run.universe.plan.nullable.contains(&name))
                                .then_some(AtomId::UNDEFINED),
                        );
                        count += 1;
                        let sorts = indices.iter().map(|_| SortId::PROCESS).collect();
                        let variable =
                            run.build.new_variable(Variable { name, indices: sorts, domain, is_input: false });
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
