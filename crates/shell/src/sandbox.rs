//! Where a command may write, enforced by Landlock.

use std::io;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// Lets a command read everything, but write only to the workspace, the temporary folder, harmless
/// devices, the download caches of Cargo, pip, uv, npm and Go, and the roots that are added.
#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    roots: Vec<PathBuf>,
    no_tcp: bool,
}

impl Sandbox {
    /// Also allows writes under `root`.
    #[must_use]
    pub fn with_root(mut self, root: impl Into<PathBuf>) -> Self {
        self.roots.push(root.into());
        self
    }

    /// Refuses `connect` and `bind` on plain TCP sockets, which needs Linux 6.7. That does not hold
    /// a program that wants out: UDP, Unix sockets and Multipath TCP still work.
    #[must_use]
    pub fn without_tcp(self) -> Self {
        Sandbox { no_tcp: true, ..self }
    }

    /// Fails, saying why, if this system cannot enforce the sandbox.
    pub fn check(&self) -> io::Result<()> {
        self.confine(&mut Command::new("true"), Path::new("."))
    }

    pub(crate) fn describe(&self) -> String {
        let network = if self.no_tcp {
            " TCP is off, which the user can change with --network on."
        } else {
            ""
        };
        format!(
            "The command ran in a sandbox that allows writes only in the workspace, the temporary folder and build \
            caches. The user can allow another folder with --add-root, or use --sandbox off.{network}"
        )
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn confine(&self, _: &mut Command, _: &Path) -> io::Result<()> {
        Err(unavailable(format!(
            "it needs Linux, to confine writes to the workspace and {} roots",
            self.roots.len()
        )))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn confine(&self, command: &mut Command, workspace: &Path) -> io::Result<()> {
        use landlock::*;
        // Before the third version a file could be truncated from anywhere.
        let writes = AccessFs::from_write(ABI::V3);
        let mut rules = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(writes);
        if self.no_tcp {
            rules = rules.and_then(|rules| rules.handle_access(AccessNet::from_all(ABI::V4)));
        }
        let writable =
            usual_places().into_iter().chain([workspace.to_owned()]).chain(self.roots.clone());
        let rules =
            rules.and_then(|rules| rules.create()?.add_rules(path_beneath_rules(writable, writes)));
        let mut rules = Some(rules.map_err(|e| {
            unavailable(format!("it needs Landlock in Linux 6.2, or 6.7 without TCP ({e})"))
        })?);
        let restrict = move || match rules.take().map(RulesetCreated::restrict_self) {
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
}

/// Those that exist are writable. None holds a program that is on the `PATH`.
#[cfg(target_os = "linux")]
fn usual_places() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let variable = |name, default: PathBuf| {
        std::env::var_os(name).filter(|v| !v.is_empty()).map_or(default, PathBuf::from)
    };
    let (cargo, cache) = (
        variable("CARGO_HOME", home.join(".cargo")),
        variable("XDG_CACHE_HOME", home.join(".cache")),
    );
    let mut places = vec![
        variable("TMPDIR", "/tmp".into()),
        home.join(".npm/_cacache"),
        home.join(".npm/_logs"),
        home.join("go/pkg"),
    ];
    places.extend(
        ["null", "zero", "full", "random", "urandom", "ptmx", "shm"]
            .map(|device| Path::new("/dev").join(device)),
    );
    places.extend(
        ["registry", "git", ".package-cache", ".package-cache-mutate"].map(|part| cargo.join(part)),
    );
    places.extend(["pip", "uv", "go-build"].map(|tool| cache.join(tool)));
    places
}

fn unavailable(why: String) -> io::Error {
    let advice = "to run commands unconfined, turn it off (--sandbox off)";
    io::Error::new(
        io::ErrorKind::Unsupported,
        format!("there is no sandbox on this system: {why}; {advice}"),
    )
}
