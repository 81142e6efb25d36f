//! The coding agent as a library, on scripted models, in a home and a project of each test's own.

mod agent;
mod commands;
mod crashes;
mod freeing;
mod guards;
mod import;
mod modes;
mod projects;
mod replay;
mod sessions;
mod set_up;
mod settings;

use minidsh_coding::minidsh::agent_api::front_end::{Action, Line};
use minidsh_coding::minidsh::llm::EchoModel;
use minidsh_coding::minidsh::llm_api::AsAdapter;
use minidsh_coding::minidsh::providers::Provider;
use minidsh_coding::minidsh::replay::Recording;
use minidsh_coding::prelude::*;
use minidsh_coding::{Coding, CodingError, Home, Opening, ReplayTools, Settings};
use minidsh_testkit::{Scripted, ScriptedModel, call, json};
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// A folder that has a `home` and a `project`.
struct Desk {
    root: tempfile::TempDir,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Desk {
    fn new() -> Desk {
        let desk = Desk { root: tempfile::tempdir().unwrap(), warnings: Arc::default() };
        desk.write("project/.git/HEAD", "");
        // Not every system can give a sandbox, and its absence is a warning.
        desk.write("home/config.toml", "sandbox = 'off'");
        desk
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), text).unwrap();
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.at(path)).ok()
    }

    /// With the settings that `toml` gives.
    fn coding(&self, toml: &str) -> Coding {
        let settings: Settings = toml::from_str(toml).unwrap();
        let warnings = self.warnings.clone();
        Coding::in_home(Home::at(self.at("home")).unwrap(), settings)
            .unwrap()
            .with_workspace(self.at("project"))
            .on_warning(move |warning| warnings.lock().unwrap().push(warning.to_string()))
    }

    fn scripted(&self, toml: &str, script: impl IntoIterator<Item = Scripted>) -> Coding {
        self.coding(toml).with_model(ScriptedModel::new(script))
    }

    /// The warnings since the last call, without the desk's own path.
    fn take_warnings(&self) -> Vec<String> {
        let root = self.at("").display().to_string();
        self.warnings.lock().unwrap().drain(..).map(|line| line.replace(&root, "")).collect()
    }
}

fn session(id: &str) -> Opening {
    Opening::session(id.parse().unwrap())
}

fn write_file(path: &str, content: &str) -> Scripted {
    call("write_file", json!({"path": path, "content": content}))
}

/// Opens the session `id`, runs one turn and closes it.
async fn run(coding: &Coding, id: &str, prompt: &str) -> Outcome {
    let agent = coding.open(session(id)).await.unwrap();
    let outcome = agent.run(prompt).await.unwrap();
    agent.close().await;
    outcome
}

async fn replay(desk: &Desk, coding: &Coding, id: &str) -> Result<(), CodingError> {
    let recording = Recording::from_file(desk.at(&format!("home/sessions/{id}.jsonl"))).await?;
    coding.replay(recording, ReplayTools::Recorded, |builder| builder).await.map(drop)
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Ticket {
    id: u32,
}

fn ticket_tool() -> impl Tool {
    tool("ticket", "Reads a ticket", async |Ticket { id }| Ok(format!("ticket {id} is a typo")))
}

/// A provider that echoes, and so connects to nothing.
fn acme() -> Provider {
    let make_adapter = |_endpoint| AsAdapter::new(EchoModel::new());
    Provider::new("acme", "http://127.0.0.1:1/v1", "ACME_API_KEY", make_adapter)
}

/// What a front end would do about `line`.
async fn type_in(agent: &Agent, line: &str) -> Result<Action, String> {
    match Line::read(agent, line).map_err(|error| error.to_string())? {
        Line::Command(command, arguments) => {
            command.run(agent, &arguments).await.map_err(|error| error.to_string())
        }
        _ => Ok(Action::Prompt(line.to_owned())),
    }
}
