//! Where a command may write.

use std::io;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// Lets a command read everything, but write only to the workspace, the temporary folder, harmless
/// devices, the download caches of Cargo, pip, uv, npm and Go, and the roots that are added.
///
/// It needs Linux 6.2 with Landlock. Elsewhere a command fails, and does not run unconfined.
///
/// ```
/// use minidsh_shell::{LocalShell, Sandbox};
///
/// let sandbox = Sandbox::default().with_root("/srv/reports").without_tcp();
/// if let Err(why) = sandbox.check() {
///     eprintln!("commands will fail: {why}");
/// }
/// let shell = LocalShell::new(".").with_sandbox(sandbox);
/// ```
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

    /// Finds out whether this system can enforce the sandbox. It runs nothing.
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported), with what is missing, if it cannot.
    pub fn check(&self) -> io::Result<()> {
        self.confine(&mut Command::new("true"), Path::new("."))
    }

    /// The note for a model whose command may have been refused something.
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

    /// Sets `command` up to start inside the sandbox.
    #[cfg(target_os = "linux")]
    pub(crate) fn confine(&self, command: &mut Command, workspace: &Path) -> io::Result<()> {
        let mut writable = crate::landlock::usual_places();
        writable.push(workspace.to_owned());
        writable.extend_from_slice(&self.roots);
        crate::landlock::confine(command, &writable, self.no_tcp).map_err(|error| {
            unavailable(format!("it needs Landlock in Linux 6.2, or 6.7 without TCP ({error})"))
        })
    }
}

fn unavailable(why: String) -> io::Error {
    let advice = "to run commands unconfined, turn it off (--sandbox off)";
    io::Error::new(
        io::ErrorKind::Unsupported,
        format!("there is no sandbox on this system: {why}; {advice}"),
    )
}
