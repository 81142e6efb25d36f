//! The user's and the project's instructions, skills, commands, agent files and hooks.

use crate::{Desk, replay, run, session, write_file};
use minidsh_coding::minidsh::agent_api::front_end::Action;
use minidsh_testkit::{call, json, say};
use std::fs;

const TEA: &str = "---\nname: tea\ndescription: For thirst\n---\nBoil $ARGUMENTS.";
const REFUSING_HOOK: &str =
    r#"{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"command": "exit 2"}]}]}}"#;

#[tokio::test]
async fn a_recording_replays_without_the_users_files_but_not_without_the_projects() {
    let desk = Desk::new();
    desk.write("home/AGENTS.md", "Be brief.");
    desk.write("home/skills/tea/SKILL.md", TEA);
    desk.write("project/CLAUDE.md", "Use tabs.");
    let read = call("read_file", json!({"path": desk.at("home/skills/tea/SKILL.md")}));
    let coding = desk.scripted("", [read, say("Done.")]);
    assert_eq!(run(&coding, "s", "Go.").await.text(), "Done.");
    let log = desk.read("home/sessions/s.jsonl").unwrap();
    for words in ["Be brief.", "Use tabs.", "For thirst", "Boil $ARGUMENTS."] {
        assert!(log.contains(words), "{words}");
    }

    fs::remove_file(desk.at("home/AGENTS.md")).unwrap();
    fs::remove_dir_all(desk.at("home/skills")).unwrap();
    replay(&desk, &coding, "s").await.unwrap();
    desk.write("project/CLAUDE.md", "Use spaces.");
    assert!(replay(&desk, &coding, "s").await.unwrap_err().to_string().contains("Use spaces."));
}

#[tokio::test]
async fn skills_and_markdown_commands_are_called_by_name() {
    let desk = Desk::new();
    desk.write("project/.claude/skills/tea/SKILL.md", TEA);
    desk.write("project/.claude/commands/fix-issue.md", "Fix issue $1.");
    desk.write("project/.claude/commands/compact.md", "Not this.");
    let coding = desk.scripted("", []);
    let agent = coding.open(session("s").attended()).await.unwrap();
    let action = async |line| crate::type_in(&agent, line).await.unwrap();

    assert_eq!(action("/fix-issue 7").await, Action::Prompt("Fix issue 7.".into()));
    assert!(matches!(action("/compact").await, Action::Show(_)));
    let tea = "Follow the skill in .claude/skills/tea/SKILL.md:\n\nBoil two cups.";
    assert_eq!(action("/tea two cups").await, Action::Prompt(tea.into()));
    assert_eq!(coding.expand_command("/tea two cups").unwrap(), tea);
    assert_eq!(coding.expand_command("/etc/hosts is wrong"), None);
}

#[tokio::test]
async fn an_agent_file_narrows_the_tools_and_may_name_a_model() {
    let desk = Desk::new();
    let file = "---\ndescription: Finds faults\ntools: Read\nmodel: small\n---\nBe stern.";
    desk.write("project/.agents/agents/critic.md", file);
    let task = call("task", json!({"prompt": "Look.", "subagent_type": "critic"}));
    let coding =
        desk.scripted("permissions = 'all'", [task, write_file("f", ""), say("No."), say("Done.")]);
    run(&coding, "s", "Go.").await;

    assert_eq!(desk.read("project/f"), None);
    let logs = fs::read_dir(desk.at("home/sessions")).unwrap().flatten();
    let mut logs = logs.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    let child = logs.find(|log| log.contains("Be stern.")).unwrap();
    assert!(child.contains(r#""name":"small""#), "{child}");
    replay(&desk, &coding, "s").await.unwrap();
}

#[tokio::test]
#[cfg(unix)]
async fn a_projects_hooks_count_only_in_the_version_that_is_trusted() {
    let desk = Desk::new();
    let writes = async |file: &str| {
        run(
            &desk.scripted("permissions = 'edit'", [write_file(file, ""), say("Done.")]),
            file,
            "Go.",
        )
        .await;
        desk.read(&format!("project/{file}")).is_some()
    };
    desk.write("project/.minidsh/hooks.json", REFUSING_HOOK);
    assert!(writes("a").await);
    assert!(desk.take_warnings()[0].starts_with("project/.minidsh/hooks.json is not trusted"));

    desk.coding("").trust_project().unwrap();
    assert!(!writes("b").await);
    desk.write("project/.minidsh/hooks.json", &REFUSING_HOOK.replace("exit", "true; exit"));
    assert!(writes("c").await);
}

#[tokio::test]
async fn the_agent_cannot_change_a_projects_hooks_unasked() {
    let desk = Desk::new();
    desk.write("project/.minidsh/hooks.json", "");
    for (id, file) in [("a", ".minidsh/hooks.json"), ("b", ".claude/hooks/guard.py")] {
        let coding = desk.scripted("permissions = 'edit'", [write_file(file, "")]);
        assert!(run(&coding, id, "Go.").await.to_string().contains("write_file"), "{file}");
    }
}

#[test]
fn a_projects_servers_wait_for_trust() {
    let desk = Desk::new();
    desk.write("project/.mcp.json", r#"{"mcpServers": {"wiki": {"command": "true"}}}"#);
    let has_wiki = || format!("{:?}", desk.coding("").mcp_servers().unwrap()).contains("wiki");
    assert!(!has_wiki());
    desk.coding("").trust_project().unwrap();
    assert!(has_wiki());
}

#[test]
fn the_report_names_what_is_loaded_and_what_is_not() {
    let desk = Desk::new();
    desk.write("project/.agents/skills/tea/SKILL.md", TEA);
    desk.write("project/.agents/skills/bad/SKILL.md", "---");
    let findings = desk.coding("").report_set_up();
    assert_eq!((findings[0].topic, findings[0].text.as_str()), ("skills", "tea"));
    assert!(
        findings[1]
            .text
            .ends_with("bad/SKILL.md is left out: its front matter has no closing `---`")
    );
}

#[tokio::test]
async fn a_subagents_log_replays_by_itself() {
    let desk = Desk::new();
    let coding =
        desk.scripted("", [call("task", json!({"prompt": "Look."})), say("No."), say("Done.")]);
    run(&coding, "s", "Go.").await;

    let files = fs::read_dir(desk.at("home/sessions")).unwrap().flatten();
    let mut names = files.map(|entry| entry.file_name().into_string().unwrap());
    let child = names.find(|name| name.contains("call_") && name.ends_with(".jsonl")).unwrap();
    replay(&desk, &coding, child.trim_end_matches(".jsonl")).await.unwrap();
}
