//! What a command may read, write and connect to.

use crate::request::{Network, Request};
use crate::support::{Gap, Support};
use crate::system::{self, Plan};
use minidsh_shell_api::Containment;
use std::io;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// Lets a command read everything, but write only to the workspace, the temporary folder, harmless
/// devices, the download caches of Cargo, pip, uv, npm and Go, and the roots that are added.
///
/// It needs Linux, with Landlock (6.2 or later) or the program bubblewrap. Elsewhere a command
/// fails, and does not run unconfined.
///
/// Paths can be [hidden](Self::hiding) and [protected](Self::protecting). Inside a writable folder
/// that takes bubblewrap. Without it commands still run, and [`gaps`](Self::gaps) says what does
/// not hold. Only a path that exists when a command starts is hidden or protected.
///
/// ```
/// use minidsh_shell::{LocalShell, Sandbox};
///
/// let sandbox = Sandbox::default().with_root("/srv/reports").hiding(".env").without_network();
/// match sandbox.gaps(".".as_ref()) {
///     Ok(gaps) => {
///         for gap in gaps {
///             eprintln!("{gap}");
///         }
///     }
///     Err(why) => eprintln!("commands will fail: {why}"),
/// }
/// let shell = LocalShell::new(".").with_sandbox(sandbox);
/// ```
#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    request: Request,
}

impl Sandbox {
    /// Also allows writes under `root`.
    #[must_use]
    pub fn with_root(mut self, root: impl Into<PathBuf>) -> Self {
        self.request.roots.push(root.into());
        self
    }

    /// Keeps a file or folder read-only, even if it lies in a root or holds one.
    #[must_use]
    pub fn protecting(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.protected.push(path.into());
        self
    }

    /// Lets a file or folder be neither read nor written.
    #[must_use]
    pub fn hiding(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.hidden.push(path.into());
        self
    }

    /// Lets a file or folder be read, though it lies in a hidden one.
    #[must_use]
    pub fn revealing(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.revealed.push(path.into());
        self
    }

    /// Refuses `connect` and `bind` on plain TCP sockets, which needs Linux 6.7. That does not hold
    /// a program that wants out; [`without_network`](Self::without_network) does more.
    #[must_use]
    pub fn without_tcp(mut self) -> Self {
        self.request.network = Network::NoTcp;
        self
    }

    /// Cuts a command off from the network, and from the Unix sockets of other programs.
    ///
    /// With bubblewrap the command gets a network of its own, which has only a loopback. Landlock
    /// alone refuses TCP from Linux 6.7 on, and UDP and Unix sockets from 7.2 on.
    #[must_use]
    pub fn without_network(mut self) -> Self {
        self.request.network = Network::Off;
        self
    }

    /// Uses only Landlock, even where bubblewrap could do more.
    #[must_use]
    pub fn without_bubblewrap(mut self) -> Self {
        self.request.avoids_bubblewrap = true;
        self
    }

    /// Finds out whether this system can confine commands at all.
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported), with what is missing, if it cannot.
    pub fn check(&self) -> io::Result<()> {
        self.plan(Path::new(".")).map(drop)
    }

    /// What would not hold for a command that started in `workspace` now. It blocks.
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn gaps(&self, workspace: &Path) -> io::Result<Vec<Gap>> {
        Ok(self.plan(workspace)?.gaps())
    }

    /// What this system has to confine commands in `workspace` with. It blocks.
    pub fn support(&self, workspace: &Path) -> Support {
        system::support(&self.request, workspace)
    }

    /// It blocks.
    pub(crate) fn check_containment(
        &self,
        containment: Containment,
        workspace: &Path,
    ) -> Result<(), String> {
        if self.request.network != Network::Off {
            return Err("the sandbox leaves the network on".into());
        }
        let resolved = workspace.canonicalize().map_err(|error| error.to_string())?;
        let holds_workspace =
            |path: &PathBuf| path.canonicalize().is_ok_and(|path| resolved.starts_with(path));
        if containment != Containment::Offline
            && !self.request.protected.iter().any(holds_workspace)
        {
            return Err("the sandbox lets commands write the workspace".into());
        }
        match self.gaps(workspace).map_err(|error| error.to_string())?.first() {
            Some(gap) => Err(format!("in this system's sandbox, {gap}")),
            None => Ok(()),
        }
    }

    /// The note for a model whose command may have been refused something.
    pub(crate) fn describe(&self) -> String {
        let Request { protected, hidden, network, .. } = &self.request;
        let mut note = String::from(
            "The command ran in a sandbox that allows writes only in the workspace, the temporary \
            folder and build caches. ",
        );
        if !protected.is_empty() || !hidden.is_empty() {
            note += "Even there it protects the agent's settings and the files that rules deny, and \
                perhaps git's settings and hooks. ";
        }
        note += "The user can allow another folder with --add-root, or use --sandbox off.";
        note += match network {
            Network::On => "",
            Network::NoTcp => " TCP is off, which the user can change with --network on.",
            Network::Off => " The network is off, which the user can change with --network on.",
        };
        note
    }

    /// A command that starts `program` inside the sandbox. It blocks.
    pub(crate) fn command(&self, program: &str, workspace: &Path) -> io::Result<Command> {
        Ok(self.plan(workspace)?.into_command(program))
    }

    fn plan(&self, workspace: &Path) -> io::Result<Plan> {
        Plan::new(&self.request, workspace).map_err(|why| {
            let advice = "to run commands unconfined, turn it off (--sandbox off)";
            let message = format!("there is no sandbox on this system: {why}; {advice}");
            io::Error::new(io::ErrorKind::Unsupported, message)
        })
    }
}
