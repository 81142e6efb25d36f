//! The agent cannot loosen its own guards, and a rule that covers nothing is pointed out.

use crate::{Desk, run, session, write_file};
use minidsh_coding::prelude::*;
use minidsh_coding::{Coding, Home, Opening, Settings};
use minidsh_testkit::{Scripted, ScriptedModel, call, json, say, transcript};

/// The transcript of one turn in the session `id`.
pub(crate) async fn story(desk: &Desk, settings: &str, id: &str, calls: Vec<Scripted>) -> String {
    let script = calls.into_iter().chain([say("done")]);
    let agent = desk.scripted(settings, script).open(session(id)).await.unwrap();
    agent.run("Go.").await.unwrap();
    agent.close().await;
    transcript(agent.session())
}

#[tokio::test]
async fn file_tools_ask_each_time_before_they_write_a_guard() {
    let desk = Desk::new();
    let settings = format!(
        "permissions = 'edit'\nallow = ['write_file']\nadd-root = ['{}']",
        desk.at("").display()
    );
    for path in [
        ".minidsh.toml",
        "app/.minidsh.toml",
        ".git/config",
        ".git/hooks/pre-push",
        "../home/config.toml",
        "../home/trusted/a",
    ] {
        let outcome = run(&desk.scripted(&settings, [write_file(path, "")]), "s", "Go.").await;
        assert!(
            matches!(&outcome, Outcome::Suspended(asked) if asked[0].each_time),
            "{path}: {outcome:?}"
        );
    }

    story(&desk, "permissions = 'all'", "s", vec![write_file(".git/config", "free")]).await;
    assert_eq!(desk.read("project/.git/config").as_deref(), Some("free"));
}

#[tokio::test]
async fn rules_that_cover_less_than_they_seem_are_pointed_out() {
    let desk = Desk::new();
    let settings = "deny = ['rm', 'Bash', 'task', 'shell(rm:*)']\nallow = ['shell(git log:*)']";
    story(&desk, settings, "s", Vec::new()).await;
    assert_eq!(
        desk.take_warnings(),
        [
            "the rule shell(git log:*) is taken by the letter; did you mean shell(git log *)?",
            "the deny rule rm names no tool on offer; for a command write shell(rm *), and for a file read(rm)",
        ]
    );
}

#[tokio::test]
async fn a_rule_in_another_spelling_denies_unless_only_a_log_has_it() {
    let desk = Desk::new();
    let denied = story(&desk, "deny = ['Write']", "new", vec![write_file("a", "")]).await;
    assert!(denied.contains("the rule write_file forbids this"), "{denied}");

    // As the first release logged it.
    let agent = desk.scripted("", [write_file("a", "")]).open(session("old")).await.unwrap();
    agent.run("Go.").await.unwrap();
    agent
        .configure(|config| _ = config.policy.insert("deny".into(), json!(["Write"])))
        .await
        .unwrap();
    agent.close().await;

    let resuming = Opening::resume("old".parse().unwrap());
    desk.scripted("", [say("done")]).open(resuming).await.unwrap().approve_all().await.unwrap();
    assert_eq!(desk.read("project/a").as_deref(), Some(""));
    assert!(desk.take_warnings()[0].starts_with("the rule Write is taken by the letter"));
}

#[tokio::test]
async fn a_session_reads_its_own_outputs_and_those_of_its_origins() {
    let desk = Desk::new();
    desk.write("home/outputs/first/call_1.txt", "printed");
    let read =
        || vec![call("read_file", json!({"path": desk.at("home/outputs/first/call_1.txt")}))];
    let search = vec![call("grep", json!({"pattern": "print", "path": desk.at("home/outputs")}))];

    story(&desk, "", "first", Vec::new()).await;
    let coding = desk.coding("");
    let fork = coding.fork_session(&"first".parse().unwrap(), None).await.unwrap();
    let fork_of_fork = coding.fork_session(&fork, None).await.unwrap();

    for id in ["first", fork_of_fork.as_str()] {
        assert!(story(&desk, "", id, read()).await.contains("printed"), "{id}");
    }
    assert!(story(&desk, "", "other", read()).await.contains("another session's output"));
    assert!(story(&desk, "", "other", search).await.contains("No line matches"));
}

#[tokio::test]
async fn a_header_from_the_settings_is_masked() {
    let desk = Desk::new();
    desk.write("project/notes", "it is correct-horse");
    let read = vec![call("read_file", json!({"path": "notes"}))];
    let story = story(&desk, "header = ['Authorization: Bearer correct-horse']", "s", read).await;
    assert!(story.contains("it is [masked $MINIDSH_HEADER]"), "{story}");
}

#[tokio::test]
async fn an_approved_call_runs_in_the_workspace_that_asked() {
    let desk = Desk::new();
    desk.write("other/readme", "");
    story(&desk, "", "s", Vec::new()).await;
    run(&desk.scripted("", [write_file("made", "")]).with_workspace(desk.at("other")), "s", "Go.")
        .await;

    let home = Home::at(desk.at("home")).unwrap();
    let anywhere = Coding::in_home(home, Settings::default())
        .unwrap()
        .with_model(ScriptedModel::new([say("done")]));
    anywhere.open(session("s")).await.unwrap().approve_all().await.unwrap();

    assert_eq!(desk.read("other/made").as_deref(), Some(""));
    assert_eq!(desk.read("project/made"), None);
}

#[tokio::test]
async fn no_log_is_read_even_where_the_home_is_within_reach() {
    let desk = Desk::new();
    story(&desk, "", "first", Vec::new()).await;
    let settings = format!("add-root = ['{}']", desk.at("home").display());
    let calls = vec![
        call("read_file", json!({"path": desk.at("home/sessions/first.jsonl")})),
        call("grep", json!({"pattern": "session/sta[r]t", "path": desk.at("home")})),
    ];

    let told = story(&desk, &settings, "second", calls).await;

    assert!(told.contains("keeps other sessions") && !told.contains("session/start"), "{told}");
}
