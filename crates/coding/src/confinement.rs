//! The sandbox of each command. It is made afresh, since the files that rules deny come and go.

use crate::home::Home;
use crate::outputs::OwnOutputs;
use crate::protected::Protected;
use crate::settings::Settings;
use crate::warning::Warning;
use async_trait::async_trait;
use minidsh::context::Context;
use minidsh::permission::{Mode, Permissions};
use minidsh::session_api::SessionContext;
use minidsh::shell::{LocalShell, Sandbox};
use minidsh::shell_api::{Containment, Exit, Output, Sandboxing, Shell};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const PLAN_NOTE: &str =
    "In the mode plan, commands cannot write the workspace, and have no network.";
const AUTO_NOTE: &str = "In the mode auto, commands have no network. They can write only in the \
    workspace, the temporary folder and build caches, and not the agent's or git's settings and hooks.";

/// What the settings ask of the sandbox.
pub(crate) struct Confinement {
    base: Sandbox,
    permissions: Permissions,
    protected: Protected,
    mode: Mode,
}

/// A sandbox for the disk as it is now.
pub(crate) struct Prepared {
    pub(crate) sandbox: Sandbox,
    /// What does not hold in it.
    pub(crate) warning: Option<Warning>,
    /// In place of the sandbox's own note, which advises flags that the mode overrules.
    note: Option<&'static str>,
}

impl Confinement {
    pub(crate) fn new(
        home: &Home,
        settings: &Settings,
        permissions: Permissions,
        protected: Protected,
    ) -> Self {
        // Logs and checkpoints hold what other sessions have read and printed, as their outputs do.
        let mut base = Sandbox::default()
            .hiding(home.outputs())
            .hiding(home.sessions())
            .hiding(home.tokens())
            .hiding(home.checkpoints_folder());
        for root in &settings.add_root {
            base = base.with_root(root);
        }
        for folder in protected.outer_git_folders() {
            base = base.with_root(folder);
        }
        if !settings.commands_have_network() {
            base = base.without_network();
        }
        Confinement { base, permissions, protected, mode: settings.mode() }
    }

    /// It blocks.
    pub(crate) fn prepare(&self, own_outputs: Vec<PathBuf>) -> io::Result<Prepared> {
        let workspace = self.protected.workspace();
        // The sandbox would grant whatever a link in the workspace's place leads to.
        if workspace.canonicalize().ok().as_deref() != Some(workspace) {
            let folder = workspace.display();
            return Err(io::Error::other(format!(
                "the workspace {folder} is gone; it was moved or deleted"
            )));
        }
        let denied = self.permissions.denied_paths(workspace, self.protected.added_roots());

        let mut sandbox = self.base.clone();
        for path in self.protected.for_commands()?.into_iter().chain(denied.unwritable) {
            sandbox = sandbox.protecting(path);
        }
        for path in denied.unreadable {
            sandbox = sandbox.hiding(path);
        }
        for folder in own_outputs {
            sandbox = sandbox.revealing(folder);
        }

        let note = match self.mode {
            Mode::Plan => Some(PLAN_NOTE),
            Mode::Auto => Some(AUTO_NOTE),
            _ => None,
        };
        let mut gaps: Vec<String> =
            sandbox.gaps(workspace)?.iter().map(ToString::to_string).collect();
        if denied.is_partial {
            gaps.push("the workspace has too many files to find all that the rules deny".into());
        }
        if gaps.is_empty() {
            return Ok(Prepared { sandbox, warning: None, note });
        }
        let cause = sandbox.support(workspace).bubblewrap.err();
        Ok(Prepared { sandbox, warning: Some(Warning::SandboxGaps { gaps, cause }), note })
    }
}

/// Runs each command of `shell` in a sandbox that is prepared for it.
pub(crate) struct ConfinedShell {
    pub(crate) shell: LocalShell,
    pub(crate) confinement: Mutex<Arc<Confinement>>,
    pub(crate) outputs: OwnOutputs,
    pub(crate) warn: Box<dyn Fn(Warning) + Send + Sync>,
    /// Found out when it is first needed, since that may start a program.
    pub(crate) sandboxing: OnceLock<Sandboxing>,
}

impl ConfinedShell {
    /// For the commands that start from now on.
    pub(crate) fn confine(&self, confinement: Confinement) {
        *self.confinement.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(confinement);
    }

    async fn prepare(&self, own_outputs: Vec<PathBuf>) -> io::Result<Prepared> {
        let confinement = self.confinement.lock().unwrap_or_else(PoisonError::into_inner).clone();
        tokio::task::spawn_blocking(move || confinement.prepare(own_outputs)).await?
    }
}

#[async_trait]
impl Shell for ConfinedShell {
    async fn check_containment(&self, containment: Containment) -> Result<(), String> {
        let prepared = self.prepare(Vec::new()).await.map_err(|error| error.to_string())?;
        if let Some(gaps) = prepared.warning {
            return Err(gaps.to_string());
        }
        self.shell.clone().with_sandbox(prepared.sandbox).check_containment(containment).await
    }

    async fn run(&self, ctx: &Context, line: &str, output: &mut Output<'_>) -> io::Result<Exit> {
        let own_outputs = match ctx.session() {
            Ok(session) => self.outputs.folders_of(&*session),
            Err(_) => Vec::new(),
        };
        let prepared = self.prepare(own_outputs).await?;
        if let Some(warning) = prepared.warning {
            (self.warn)(warning);
        }
        let mut exit =
            self.shell.clone().with_sandbox(prepared.sandbox).run(ctx, line, output).await?;
        if let Some(note) = prepared.note {
            exit.confinement = Some(note.into());
        }
        Ok(exit)
    }

    fn sandboxing(&self) -> Sandboxing {
        let find_out = || self.shell.clone().with_sandbox(Sandbox::default()).sandboxing();
        *self.sandboxing.get_or_init(find_out)
    }

    async fn run_unconfined(
        &self,
        ctx: &Context,
        line: &str,
        output: &mut Output<'_>,
    ) -> io::Result<Exit> {
        self.shell.run_unconfined(ctx, line, output).await
    }
}
