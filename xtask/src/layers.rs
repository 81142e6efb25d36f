//! `cargo xtask layers`: holds the crates' dependencies against the layers of `docs/architecture.md`.

use crate::commands::{cargo, output};
use crate::metadata::{Package, Workspace};
use anyhow::{Result, bail};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Layer {
    Base,
    Seam,
    Core,
    Provider,
    Plugin,
    Assembly,
}

/// In order, since a seam may depend only on those before it.
const SEAMS: &[&str] =
    &["llm-api", "prompt-api", "fs-api", "shell-api", "session-api", "tools-api", "agent-api"];

const ADAPTERS: &[&str] = &["llm-openai", "llm-anthropic", "llm-google"];

/// Every crate, by the name of its folder.
const LAYERS: &[(Layer, &[&str])] = &[
    (Layer::Base, &["context", "eventbus", "message"]),
    (Layer::Seam, SEAMS),
    (Layer::Core, &["llm", "session", "tools", "agent-loop", "scheduler", "prompt"]),
    (Layer::Provider, ADAPTERS),
    (Layer::Provider, &["llm-http", "session-jsonl", "session-postgres", "fs", "shell"]),
    (Layer::Plugin, &["tools-fs", "tools-shell", "tools-mcp", "subagent", "permission"]),
    (
        Layer::Plugin,
        &["metrics", "compaction", "repeats", "checkpoints", "instructions", "secrets"],
    ),
    (Layer::Plugin, &["models", "mending", "images", "handoff", "situation", "skills", "hooks"]),
    (Layer::Assembly, &["minidsh", "coding", "cli", "replay", "testkit"]),
    (Layer::Assembly, &["report", "acp", "host", "temporal", "eval", "server", "chat"]),
];

/// The crates that speak HTTP, or are made of those that do. No other needs it, even for its tests.
const ABOUT_HTTP: &[&str] = &[
    "llm-http",
    "llm-openai",
    "llm-anthropic",
    "llm-google",
    "tools-mcp",
    "acp",
    "server",
    "minidsh",
    "coding",
    "cli",
];

const HTTP_STACK: &[&str] = &["hyper", "reqwest"];

pub(crate) fn check() -> Result<()> {
    let workspace = Workspace::current()?;
    let mut faults = Vec::new();
    for package in workspace.published() {
        faults.extend(layer_faults(package));
        if !ABOUT_HTTP.contains(&folder_of(&package.name)) && tests_build_http(package)? {
            faults.push(format!("the tests of {} build the HTTP stack", package.name));
        }
    }
    if !faults.is_empty() {
        bail!("the layers are broken:\n  {}", faults.join("\n  "));
    }
    println!("all {} crates keep to their layers", workspace.published().count());
    Ok(())
}

fn layer_faults(package: &Package) -> Vec<String> {
    let name = folder_of(&package.name);
    let Some(layer) = layer_of(name) else {
        return vec![format!("{name} has no layer; give it one in xtask/src/layers.rs")];
    };
    let mut faults = Vec::new();
    for dependency in &package.dependencies {
        let is_ours = dependency.name.starts_with("minidsh");
        let only_for_tests = dependency.kind.as_deref() == Some("dev");
        let used = folder_of(&dependency.name);
        if is_ours && !only_for_tests && !may_depend(name, used) {
            faults.push(format!("{name}, in the layer {layer:?}, may not depend on {used}"));
        }
    }
    faults
}

fn may_depend(user: &str, used: &str) -> bool {
    match (layer_of(user), layer_of(used)) {
        (None, _) | (_, None) => false,
        (Some(Layer::Assembly), _) => true,
        (Some(Layer::Base), _) => user == "eventbus" && used == "context",
        (_, Some(Layer::Base)) => true,
        (Some(Layer::Seam), Some(Layer::Seam)) => seam_position(used) < seam_position(user),
        (_, Some(Layer::Seam)) => true,
        _ => ADAPTERS.contains(&user) && used == "llm-http",
    }
}

fn tests_build_http(package: &Package) -> Result<bool> {
    let tree = output(cargo().args(["tree", "--prefix", "none", "--package", &package.name]))?;
    let mut names = tree.lines().filter_map(|line| line.split(' ').next());
    Ok(names.any(|name| HTTP_STACK.contains(&name)))
}

fn folder_of(package: &str) -> &str {
    package.strip_prefix("minidsh-").unwrap_or(package)
}

fn layer_of(name: &str) -> Option<Layer> {
    let (layer, _) = LAYERS.iter().find(|(_, names)| names.contains(&name))?;
    Some(*layer)
}

fn seam_position(name: &str) -> Option<usize> {
    SEAMS.iter().position(|seam| *seam == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_point_down_to_base_crates_and_seams() {
        let table = [
            ("eventbus", "context", true),
            ("context", "eventbus", false),
            ("message", "context", false),
            ("message", "llm-api", false),
            ("llm-api", "message", true),
            ("tools-api", "session-api", true),
            ("session-api", "tools-api", false),
            ("session-api", "session", false),
            ("agent-loop", "agent-api", true),
            ("agent-loop", "session", false),
            ("llm-openai", "llm-http", true),
            ("llm", "llm-http", false),
            ("llm-api", "llm-http", false),
            ("tools-fs", "fs-api", true),
            ("tools-fs", "fs", false),
            ("subagent", "minidsh", false),
            ("cli", "coding", true),
            ("cli", "test-support", false),
        ];
        for (user, used, allowed) in table {
            assert_eq!(may_depend(user, used), allowed, "{user} on {used}");
        }
    }

    #[test]
    fn the_architecture_page_has_a_word_on_every_crate() {
        let page = include_str!("../../docs/architecture.md");
        for name in LAYERS.iter().flat_map(|(_, names)| *names) {
            assert!(page.contains(&format!("**{name}**")), "it says nothing of {name}");
        }
    }
}
