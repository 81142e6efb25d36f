//! Enforcing a sandbox with Linux's Landlock.

use ::landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use std::io;
use std::path::{Path, PathBuf};
use tokio::process::Command;

const HARMLESS_DEVICES: [&str; 7] = ["null", "zero", "full", "random", "urandom", "ptmx", "shm"];
const CACHES_IN_HOME: [&str; 3] = [".npm/_cacache", ".npm/_logs", "go/pkg"];
const CACHES_IN_CARGO_HOME: [&str; 4] =
    ["registry", "git", ".package-cache", ".package-cache-mutate"];
const CACHES_IN_XDG_CACHE_HOME: [&str; 3] = ["pip", "uv", "go-build"];

/// Makes `command` give up all writes outside `writable` when it starts, and TCP if `no_tcp`.
pub(crate) fn confine(
    command: &mut Command,
    writable: &[PathBuf],
    no_tcp: bool,
) -> Result<(), RulesetError> {
    let ruleset = build_ruleset(writable, no_tcp)?;
    // Enforcing a ruleset uses it up, and the closure must be fit to be called again.
    let mut ruleset = Some(ruleset);
    let restrict = move || match ruleset.take().map(RulesetCreated::restrict_self) {
        Some(Ok(_)) => Ok(()),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    };
    // SAFETY: between fork and exec this makes only system calls, on a ruleset that is built already.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(restrict)
    };
    Ok(())
}

fn build_ruleset(writable: &[PathBuf], no_tcp: bool) -> Result<RulesetCreated, RulesetError> {
    // Before the third version a file could be truncated from anywhere.
    let writes = AccessFs::from_write(ABI::V3);
    // On an older kernel it must fail, and not quietly enforce less.
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset = ruleset.handle_access(writes)?;
    if no_tcp {
        ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
    }
    // A path that does not exist gets no rule.
    ruleset.create()?.add_rules(path_beneath_rules(writable, writes))
}

/// Where any command may write, so that builds work. None holds a program that is on the `PATH`.
pub(crate) fn usual_places() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let cargo_home = folder_in_variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    let cache_home = folder_in_variable("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
    let temporary = folder_in_variable("TMPDIR").unwrap_or_else(|| "/tmp".into());

    let mut places = vec![temporary];
    places.extend(CACHES_IN_HOME.map(|cache| home.join(cache)));
    places.extend(HARMLESS_DEVICES.map(|device| Path::new("/dev").join(device)));
    places.extend(CACHES_IN_CARGO_HOME.map(|cache| cargo_home.join(cache)));
    places.extend(CACHES_IN_XDG_CACHE_HOME.map(|cache| cache_home.join(cache)));
    places
}

/// An empty variable counts as unset.
fn folder_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
