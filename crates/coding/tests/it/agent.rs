use crate::{Desk, run, session, ticket_tool, write_file};
use minidsh_coding::minidsh::fs::MemoryFs;
use minidsh_coding::minidsh::fs_api::FileSystem;
use minidsh_coding::minidsh::session_api::{SessionError, SessionRewind};
use minidsh_coding::prelude::*;
use minidsh_coding::{CodingError, Opening};
use minidsh_testkit::{Map, call, json, say};

const FIRST_TOOLS: &str = "read_file write_file edit_file glob grep shell job_output job_stop task";

fn tool_names(agent: &Agent) -> String {
    let specs = agent.context().tools().unwrap().specs(agent.context());
    let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
    names.join(" ")
}

#[tokio::test]
async fn a_tool_of_your_own_works_beside_the_built_in_ones() {
    let desk = Desk::new();
    let script = [call("ticket", json!({"id": 7})), write_file("fixed", "yes"), say("Fixed.")];
    let coding = desk.scripted("allow = ['ticket']\npermissions = 'edit'", script);

    let agent = coding.builder().await.unwrap().tool(ticket_tool()).build().await.unwrap();
    let outcome = agent.run("Fix ticket 7").await.unwrap();

    assert_eq!(outcome.text(), "Fixed.");
    assert_eq!(tool_names(&agent), format!("{FIRST_TOOLS} ticket propose_plan search_history"));
    assert_eq!(desk.read("project/fixed").unwrap(), "yes");
    let log = desk.read(&format!("home/sessions/{}.jsonl", agent.session().id())).unwrap();
    assert!(log.contains("ticket 7 is a typo"), "{log}");
    assert_eq!(desk.take_warnings(), [""; 0]);
}

#[tokio::test]
async fn a_tool_of_your_own_replaces_the_one_of_its_name() {
    let desk = Desk::new();
    let coding = desk.scripted("permissions = 'all'", [call("grep", json!({})), say("done")]);
    let grep = tool("grep", "Searches the wiki", async |_: Map| Ok("found in the wiki"));

    let builder = coding.builder_for(session("s")).await.unwrap();
    let agent = builder.tool(grep).build().await.unwrap();
    agent.run("go").await.unwrap();

    assert_eq!(tool_names(&agent), format!("{FIRST_TOOLS} propose_plan search_history"));
    assert!(desk.read("home/sessions/s.jsonl").unwrap().contains("found in the wiki"));
}

#[tokio::test]
async fn the_prompt_is_the_role_then_your_text_then_the_projects_and_the_situation() {
    let desk = Desk::new();
    desk.write("project/AGENTS.md", "Use tabs.");
    let builder = desk.scripted("", []).builder().await.unwrap();
    let agent = builder.system("Answer in French.").build().await.unwrap();

    let ctx = agent.context();
    let prompt = ctx.prompt().unwrap().render(ctx);
    let places = [
        "You are a careful software engineer.",
        "Prefer the file tools",
        "Answer in French.",
        "The project's instructions in AGENTS.md:\n\nUse tabs.",
        "When this session began:\n- Workspace: ",
    ]
    .map(|part| prompt.find(part).unwrap_or_else(|| panic!("no {part:?} in {prompt}")));
    assert!(places.is_sorted(), "{prompt}");
}

#[tokio::test]
async fn your_own_file_system_and_limits_are_kept() {
    let desk = Desk::new();
    let coding = desk.scripted("permissions = 'edit'", [write_file("a", "new"), say("done")]);
    let memory = MemoryFs::new();

    let builder = coding.builder().await.unwrap().plugin(memory.clone());
    let agent = builder.configure(|config| config.limits.steps = 7).build().await.unwrap();
    agent.run("go").await.unwrap();

    assert_eq!(memory.read("a".as_ref()).await.unwrap(), b"new");
    assert_eq!(desk.read("project/a"), None);
    assert_eq!(agent.session().state().config().limits.steps, 7);
}

#[tokio::test]
async fn the_builder_cannot_become_a_scope_that_has_no_guards() {
    let desk = Desk::new();
    let builder = desk.scripted("", []).builder().await.unwrap();
    let error = builder.into_scope().unwrap_err();
    assert!(error.to_string().contains("use `build`"), "{error}");
}

#[tokio::test]
async fn a_deny_rule_beats_the_mode() {
    let desk = Desk::new();
    let script = [write_file("a", "new"), write_file("b", "new"), say("done")];
    run(&desk.scripted("permissions = 'all'\ndeny = ['write(a)']", script), "s", "go").await;

    assert_eq!(desk.read("project/a"), None);
    assert_eq!(desk.read("project/b").unwrap(), "new");
}

#[tokio::test]
async fn a_resumed_session_keeps_its_permissions_and_a_new_prompt_takes_todays() {
    let desk = Desk::new();
    let outcome = run(&desk.scripted("", [write_file("a", "new")]), "s", "go").await;
    assert!(matches!(outcome, Outcome::Suspended(_)), "{outcome}");
    desk.write("home/config.toml", "sandbox = 'off'\npermissions = 'all'");

    let cases = [(Opening::resume("s".parse().unwrap()), "ask"), (session("s"), "all")];
    for (opening, expected) in cases {
        let agent = desk.scripted("", []).open(opening).await.unwrap();
        assert_eq!(agent.session().state().config().policy["permissions"], expected);
        agent.close().await;
    }
}

#[tokio::test]
async fn a_session_without_a_model_is_never_created() {
    let desk = Desk::new();
    let error = desk.coding("").builder().await.unwrap_err();
    assert!(matches!(error, CodingError::NoModel { .. }), "{error}");
    assert!(!desk.at("home/sessions").exists());
}

#[tokio::test]
async fn a_session_to_resume_must_exist() {
    let desk = Desk::new();
    let opening = Opening::resume("missing".parse().unwrap());
    let error = desk.scripted("", []).open(opening).await.unwrap_err();
    assert!(matches!(error, CodingError::Session(SessionError::NotFound(_))), "{error}");
}

#[tokio::test]
async fn an_error_keeps_its_type_on_its_way_through_build() {
    let desk = Desk::new();
    let builder = desk.scripted("network = 'off'", []).builder().await.unwrap();

    let error = CodingError::from(builder.build().await.unwrap_err());

    assert_eq!(error.to_string(), "--network off needs --sandbox on");
    assert!(error.is_usage());
}

#[tokio::test]
async fn opening_a_session_finishes_a_rewind_that_was_cut_short() {
    let desk = Desk::new();
    let coding = desk.scripted("permissions = 'edit'", [write_file("a", "new"), say("done")]);
    let agent = coding.open(session("s")).await.unwrap();
    agent.run("go").await.unwrap();
    agent.session().append(SessionRewind::new(1_u64)).await.unwrap();
    agent.close().await;

    coding.open(session("s")).await.unwrap();

    assert_eq!(desk.take_warnings(), ["removed a"]);
    assert_eq!(desk.read("project/a"), None);
}

#[tokio::test]
#[cfg(unix)]
async fn what_is_left_out_is_a_warning() {
    let desk = Desk::new();
    desk.write("private", "Not for the model.");
    std::os::unix::fs::symlink("../private", desk.at("project/AGENTS.md")).unwrap();
    let servers = r#"{"mcpServers": {"broken": {"command": "false"}}}"#.parse().unwrap();

    desk.scripted("", []).open(Opening::default().with_servers(servers)).await.unwrap();

    let warnings = desk.take_warnings();
    assert_eq!(warnings[0], "project/AGENTS.md leads outside the repository, and is not read");
    assert!(warnings[1].starts_with("MCP server \"broken\""), "{warnings:?}");
}

#[tokio::test]
async fn an_answer_is_held_to_its_schema_whoever_finishes_the_turn() {
    let desk = Desk::new();
    let agent = desk.scripted("", [write_file("a", "new")]).open(session("s")).await.unwrap();
    let schema = json!({"type": "object", "required": ["count"]});
    agent.run(Input::new("Count.").with_output_schema(schema)).await.unwrap();
    agent.close().await;

    let coding = desk.scripted("", [say("{}"), say(r#"{"count": 3}"#)]);
    let agent = coding.open(session("s")).await.unwrap();

    assert_eq!(agent.approve_all().await.unwrap().text(), r#"{"count": 3}"#);
}

#[tokio::test]
async fn ask_judges_its_own_answers() {
    let desk = Desk::new();
    let agent = desk.scripted("", [say("[2, 3, 5]")]).open(session("s")).await.unwrap();

    assert_eq!(agent.ask::<Vec<u32>>("Three primes?").await.unwrap(), [2, 3, 5]);
}
