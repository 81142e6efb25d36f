//! Enforcing a sandbox with the kernel's Landlock.
//!
//! Landlock can only grant, and a grant on a folder holds for all below it. So it can keep nothing
//! inside a writable folder from a command. It hides a path elsewhere by granting all beside it.

use super::layout::{Layout, lies_in};
use crate::request::Network;
use ::landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tokio::process::Command;

/// With any of these, root could read the keys in this process's memory or environment.
const PRYING_CAPABILITIES: CapabilitySet = CapabilitySet::SYS_ADMIN
    .union(CapabilitySet::SYS_PTRACE)
    .union(CapabilitySet::SYS_RAWIO)
    .union(CapabilitySet::SYS_MODULE)
    .union(CapabilitySet::PERFMON)
    .union(CapabilitySet::BPF);

/// Makes `command` give up, when it starts, all that `ruleset` does not grant.
pub(super) fn confine(command: &mut Command, ruleset: RulesetCreated) {
    // Enforcing a ruleset uses it up, and the closure must be fit to be called again.
    let mut ruleset = Some(ruleset);
    let restrict = move || match ruleset.take().map(RulesetCreated::restrict_self) {
        // Landlock also keeps the program from gaining capabilities, so those that go stay gone.
        Some(Ok(_)) => drop_prying_capabilities(),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    };
    // SAFETY: between fork and exec this makes only system calls, on a ruleset that is built already.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(restrict)
    };
}

fn drop_prying_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    if !sets.permitted.intersects(PRYING_CAPABILITIES) {
        return Ok(());
    }
    sets.effective -= PRYING_CAPABILITIES;
    sets.permitted -= PRYING_CAPABILITIES;
    sets.inheritable -= PRYING_CAPABILITIES;
    Ok(set_capabilities(None, sets)?)
}

pub(super) fn ruleset(layout: &Layout) -> Result<RulesetCreated, RulesetError> {
    // Before the third version a file could be truncated from anywhere.
    let mut file_rights = AccessFs::from_write(ABI::V3);
    let readable = readable_paths(layout);
    if readable.is_some() {
        file_rights |= AccessFs::ReadFile;
    }

    let mut ruleset = strict_ruleset().handle_access(file_rights)?;
    if layout.network != Network::On {
        ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
    }
    if layout.network == Network::Off {
        // `refuses_all_sockets` tells the user what an older kernel leaves out.
        ruleset = refuse_other_sockets(ruleset.set_compatibility(CompatLevel::BestEffort))?;
        ruleset = ruleset.set_compatibility(CompatLevel::HardRequirement);
    }
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(&layout.writable, file_rights))?;
    ruleset.add_rules(path_beneath_rules(readable.unwrap_or_default(), AccessFs::ReadFile))
}

pub(super) fn confines_writes() -> bool {
    strict_ruleset().handle_access(AccessFs::from_write(ABI::V3)).is_ok()
}

pub(super) fn refuses_all_sockets() -> bool {
    refuse_other_sockets(strict_ruleset()).is_ok()
}

/// On an older kernel it fails, and does not quietly enforce less.
fn strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn refuse_other_sockets(ruleset: Ruleset) -> Result<Ruleset, RulesetError> {
    ruleset
        .handle_access(AccessNet::BindUdp | AccessNet::ConnectSendUdp)?
        .handle_access(AccessFs::ResolveUnix)?
        .scope(Scope::AbstractUnixSocket)
}

/// Paths that together hold all but what is hidden. None if there is nothing that can be hidden.
fn readable_paths(layout: &Layout) -> Option<Vec<PathBuf>> {
    let hidden = layout.hidden.iter().filter(|path| !layout.is_in_writable(path));
    let hidden: BTreeSet<PathBuf> = hidden.cloned().collect();
    if hidden.is_empty() {
        return None;
    }
    let above: BTreeSet<&Path> = hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();

    let mut readable = Vec::from_iter(layout.revealed.iter().cloned());
    for folder in &above {
        let Ok(entries) = fs::read_dir(folder) else { continue };
        for entry in entries.flatten() {
            let path = entry.path();
            // A grant on a link would be one on its target, which may be hidden.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !is_link && !above.contains(&*path) && !lies_in(&path, &hidden) {
                readable.push(path);
            }
        }
    }
    Some(readable)
}
