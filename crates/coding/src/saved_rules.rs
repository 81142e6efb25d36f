//! The rules that a user has saved, by answering "always" or by an import. They are kept in the home,
//! where neither the project nor the agent can change them.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::home::{Home, replace_file};
use minidsh::BoxError;
use minidsh::agent_api::front_end::LastingApprovals;
use minidsh::agent_api::{Agent, async_trait};
use minidsh::fs_api::FsContext;
use minidsh::permission::Rule;
use minidsh::session_api::{ApprovalRequest, SessionConfig};
use minidsh::tools_api::{ApprovalScope, ToolsContext};
use minidsh_instructions::text;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file of settings that has only these two.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SavedRules {
    pub(crate) allow: Vec<String>,
    pub(crate) deny: Vec<String>,
}

pub(crate) fn file_of(home: &Home, workspace: &Path) -> PathBuf {
    let name = hex::encode(Sha256::digest(workspace.as_os_str().as_encoded_bytes()));
    home.saved_rules().join(name).with_extension("toml")
}

impl SavedRules {
    pub(crate) fn read(file: &Path) -> Result<Self, CodingError> {
        let source = text::read_file(file)?.unwrap_or_default();
        toml::from_str(&source).map_err(|error| CodingError::in_file(file, error))
    }

    pub(crate) fn to_text(&self) -> Result<String, CodingError> {
        toml::to_string_pretty(self).map_err(CodingError::settings)
    }

    fn write(&self, file: &Path) -> Result<(), CodingError> {
        Ok(replace_file(file, self.to_text()?.as_bytes())?)
    }
}

/// Returns whether `list` lacked it.
pub(crate) fn add_new(list: &mut Vec<String>, rule: String) -> bool {
    let is_new = !list.contains(&rule);
    if is_new {
        list.push(rule);
    }
    is_new
}

pub(crate) fn logged_allow_rules(config: &SessionConfig) -> Vec<String> {
    let logged = config.policy.get("allow").cloned();
    logged.and_then(|rules| serde_json::from_value(rules).ok()).unwrap_or_default()
}

/// Saves an answer of "always" to a command as rules for commands like it.
pub(crate) struct SaveAsRules;

#[async_trait]
impl LastingApprovals for SaveAsRules {
    fn describe(&self, agent: &Agent, request: &ApprovalRequest) -> Option<String> {
        let rules: Vec<String> = rules_for(agent, request).iter().map(Rule::to_string).collect();
        if rules.is_empty() { None } else { Some(format!("{} in this project", rules.join(", "))) }
    }

    async fn save(&self, agent: &Agent, request: &ApprovalRequest) -> Result<(), BoxError> {
        Ok(Coding::allow_always(agent, &rules_for(agent, request)).await?)
    }
}

fn rules_for(agent: &Agent, request: &ApprovalRequest) -> Vec<Rule> {
    match agent.context().describe_call(&request.name, &request.args).approval_scope() {
        ApprovalScope::Command(line) if !request.each_time => Rule::for_commands_like(line),
        _ => Vec::new(),
    }
}

impl Coding {
    /// Allows what `rules` cover, in `agent` from now on and in each new session in its workspace.
    /// Call it only when the user has asked for that.
    ///
    /// # Errors
    ///
    /// If `agent` was not made by a `Coding`, or the home or the log cannot be written.
    pub async fn allow_always(agent: &Agent, rules: &[Rule]) -> Result<(), CodingError> {
        let coding = Coding::of(agent)?;
        let file = file_of(coding.home(), agent.context().fs()?.workspace());
        let mut saved = SavedRules::read(&file)?;
        let mut in_force = logged_allow_rules(agent.session().state().config());
        for rule in rules {
            add_new(&mut saved.allow, rule.to_string());
            add_new(&mut in_force, rule.to_string());
        }
        saved.write(&file)?;
        // A fork starts from the files as they now are.
        agent.context().provide(Arc::new(coding.without_cache()));
        agent
            .configure(|config| {
                config.policy.insert("allow".into(), json!(in_force));
            })
            .await?;
        Ok(())
    }

    /// The saved rules that count in the workspace, each as `allow RULE` or `deny RULE`.
    ///
    /// # Errors
    ///
    /// If their files cannot be read.
    pub fn saved_rules(&self) -> Result<Vec<String>, CodingError> {
        let mut lines = Vec::new();
        for file in self.rules_files()? {
            let saved = SavedRules::read(&file)?;
            lines.extend(saved.allow.iter().map(|rule| format!("allow {rule}")));
            lines.extend(saved.deny.iter().map(|rule| format!("deny {rule}")));
        }
        Ok(lines)
    }

    /// Removes a saved rule. A turn that is open keeps the rules that it has logged.
    ///
    /// # Errors
    ///
    /// If no such rule is saved, or its file cannot be written.
    pub fn remove_saved_rule(&self, rule: &str) -> Result<(), CodingError> {
        let rule = rule.trim();
        let rule = rule.strip_prefix("allow ").or(rule.strip_prefix("deny ")).unwrap_or(rule);
        let mut was_saved = false;
        for file in self.rules_files()? {
            let mut saved = SavedRules::read(&file)?;
            if saved.allow.iter().chain(&saved.deny).any(|known| known == rule) {
                saved.allow.retain(|known| known != rule);
                saved.deny.retain(|known| known != rule);
                saved.write(&file)?;
                was_saved = true;
            }
        }
        if !was_saved {
            return Err(CodingError::Settings(format!(
                "{rule} is not saved; `minidsh rules list` shows those that are"
            )));
        }
        Ok(())
    }

    fn rules_files(&self) -> Result<[PathBuf; 2], CodingError> {
        Ok([self.home().rules_file(), file_of(self.home(), &self.workspace()?)])
    }
}
