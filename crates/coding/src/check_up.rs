//! Whether the settings, the key, the store and the sandbox work here.

use crate::coding::Coding;
use crate::confinement::Confinement;
use crate::error::CodingError;
use crate::guards;
use crate::home::create_private_folder;
use crate::protected::Protected;
use crate::settings::Settings;
use crate::stores::{HOME_STORE, SCHEME_END};
use crate::upkeep::in_background;
use futures_util::TryStreamExt;
use minidsh::shell::{Sandbox, Support};
use minidsh::tools_api::Tool;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// What [`Coding::check_up`] has found about one thing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about, such as `store`.
    pub topic: &'static str,
    /// How it stands.
    pub health: Health,
    /// What was found, for people. It may quote a project's files.
    pub text: String,
}

/// How one thing stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// It works, or holds.
    Good,
    /// The agent runs, but with less protection than it could have, or perhaps not with this model.
    Weak,
    /// The agent, or its commands, cannot run.
    Broken,
}

impl Finding {
    pub(crate) fn new(topic: &'static str, health: Health, text: impl ToString) -> Finding {
        Finding { topic, health, text: text.to_string() }
    }

    fn of(topic: &'static str, checked: Result<String, CodingError>) -> Finding {
        match checked {
            Ok(text) => Finding::new(topic, Health::Good, text),
            Err(error) => Finding::new(topic, Health::Broken, error),
        }
    }
}

impl Coding {
    /// Checks the settings, the key, the store and the sandbox, as `minidsh doctor` does. It sends
    /// nothing to the provider, and starts no MCP server.
    pub async fn check_up(&self) -> Vec<Finding> {
        let (workspace, settings) = match self.checked_settings() {
            Ok(found) => found,
            Err(error) => return vec![Finding::new("settings", Health::Broken, error)],
        };
        let summary = format!(
            "permissions {}, {} allow and {} deny rules",
            settings.mode(),
            settings.allow.len(),
            settings.deny.len()
        );
        let mut findings = vec![Finding::new("settings", Health::Good, summary)];
        findings.extend(self.check_rules(&settings));
        findings.extend(self.report_set_up());
        findings.extend(self.check_model_and_key(&settings));
        findings.push(Finding::of("store", self.check_store().await));

        let coding = self.clone();
        match in_background(move || coding.check_sandbox(&settings, &workspace)).await {
            Ok(protections) => findings.extend(protections),
            Err(error) => findings.push(Finding::new("sandbox", Health::Broken, error)),
        }
        findings
    }

    fn checked_settings(&self) -> Result<(PathBuf, Settings), CodingError> {
        let workspace = self.workspace()?;
        let settings = self.settings()?;
        settings.check_network()?;
        self.file_system(&settings, &workspace)?;
        if let Some(file) = &settings.mcp_config {
            self.read_servers(file, &settings)?;
        }
        Ok((workspace, settings))
    }

    fn check_rules(&self, settings: &Settings) -> Vec<Finding> {
        let tools = self.builder_with_fixed_parts().context().all_named::<dyn Tool>();
        let names: Vec<&str> = tools.iter().map(|(name, _)| &**name).collect();
        let mut settings = settings.clone();
        // Only a running server says which tools it has.
        if settings.mcp_config.is_some() {
            settings.deny.retain(|rule| !rule.to_string().contains("__"));
        }
        let warnings = guards::rule_warnings(&settings, &names, |_| false);
        warnings.iter().map(|warning| Finding::new("rules", Health::Weak, warning)).collect()
    }

    fn check_model_and_key(&self, settings: &Settings) -> Vec<Finding> {
        let choice = match self.choose_model(settings) {
            Ok(choice) => choice,
            Err(error) => return vec![Finding::new("model", Health::Broken, error)],
        };
        let mut findings = vec![Finding::new("model", Health::Good, choice.describe())];
        for warning in choice.warnings() {
            findings.push(Finding::new("model", Health::Weak, warning));
        }
        findings
    }

    async fn check_store(&self) -> Result<String, CodingError> {
        let listings: Vec<_> = self.store().await?.list().try_collect().await?;
        let count = listings.len();
        let name = self.store_name()?;
        if name.contains(SCHEME_END) {
            return Ok(format!("the server answers (sessions: {count})"));
        }
        let folder = if name == HOME_STORE { self.home().sessions() } else { name.into() };
        let shown = folder.display().to_string();
        match in_background(move || try_writing_in(&folder)).await {
            Ok(()) => Ok(format!("{shown} can be written (sessions: {count})")),
            Err(error) => {
                Err(io::Error::other(format!("{shown} cannot be written: {error}")).into())
            }
        }
    }

    fn check_sandbox(&self, settings: &Settings, workspace: &Path) -> io::Result<Vec<Finding>> {
        if !settings.has_sandbox() {
            return Ok(vec![Finding::new(
                "sandbox",
                Health::Weak,
                "off: commands can do all that you can",
            )]);
        }
        let protected = Protected::new(self.home(), settings, workspace);
        let permissions = guards::permissions(settings, &protected);
        let prepared =
            Confinement::new(self.home(), settings, permissions, protected).prepare(Vec::new())?;

        let mut findings = protections(&Sandbox::default().support(workspace));
        findings.push(match prepared.warning {
            Some(gaps) => Finding::new("workspace", Health::Weak, gaps),
            None => Finding::new(
                "workspace",
                Health::Good,
                "all that the settings ask of the sandbox holds here",
            ),
        });
        Ok(findings)
    }
}

fn try_writing_in(folder: &Path) -> io::Result<()> {
    create_private_folder(folder)?;
    let file = folder.join(format!(".check-{}", std::process::id()));
    let written = fs::write(&file, "check");
    written.and(fs::remove_file(&file))
}

/// What a system with a sandbox can enforce.
fn protections(support: &Support) -> Vec<Finding> {
    let good = |topic, text| Finding::new(topic, Health::Good, text);
    let weak = |topic, text| Finding::new(topic, Health::Weak, text);
    let mut findings = vec![good(
        "writes",
        "commands write only in the workspace, added roots, the temporary folder and caches",
    )];
    match &support.bubblewrap {
        Ok(program) => findings.extend([
            Finding::new("bubblewrap", Health::Good, program.display()),
            good("protecting", "the home, and unless the mode is `all` .minidsh.toml and git's settings and hooks, are read-only"),
            good("hiding", "commands cannot read what the rules deny"),
        ]),
        Err(why) => findings.extend([
            Finding::new("bubblewrap", Health::Weak, why),
            weak("protecting", "commands can write .minidsh.toml, git's settings and hooks, and a home in a writable folder"),
            weak("hiding", "commands can read what the rules deny, if it is in a writable folder"),
        ]),
    }
    if support.bubblewrap.is_ok() || support.landlock_network {
        findings.push(good("network", "--network off holds for TCP, UDP and Unix sockets"));
    } else {
        findings.push(weak("network", "--network off holds for TCP at most"));
    }
    findings
}
