//! What `abstract` kept, and why.

use super::terminal::plain;
use crate::driver::abstraction::Abstracted;

pub fn summary(abstracted: &Abstracted) -> String {
    let kept: Vec<_> = abstracted.data.iter().filter_map(|(name, why)| Some((name, why.as_ref()?))).collect();
    let dropped: Vec<_> = abstracted.data.iter().filter(|(_, why)| why.is_none()).map(|(name, _)| &**name).collect();
    let width = kept.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let mut lines = vec![format!("Kept {} of {} variables and fields:", kept.len(), abstracted.data.len())];
    lines.extend(kept.iter().map(|(name, why)| format!("  {name:width$}  {why}")));
    if !dropped.is_empty() {
        lines.push(format!("Dropped: {}.", dropped.join(", ")));
    }
    lines.push("Run-time errors (`range` and `undefined`) are not preserved.".into());
    for (set, reference) in &abstracted.regions {
        lines.push(format!("The region `{set}` stands for the reference `{reference}`."));
    }
    lines.extend(abstracted.stopped.iter().map(|stop| format!("Refinement ended early: {stop}.")));
    lines.extend(abstracted.verdicts.iter().map(|(name, verdict)| format!("{name}: {}", verdict.name())));
    lines.iter().map(|line| plain(line) + "\n").collect()
}
