use crate::{Desk, acme, session, type_in, write_file};
use minidsh_coding::Coding;
use minidsh_coding::minidsh::agent_api::front_end::{
    Action, FrontEndContext, Invocation, SlashCommand,
};
use minidsh_testkit::say;

fn lines_of(action: Result<Action, String>) -> Vec<String> {
    let Ok(Action::Choose(menu)) = action else { panic!("no menu, but {action:?}") };
    menu.items.into_iter().map(|item| item.line).collect()
}

#[tokio::test]
async fn a_line_is_a_command_a_prompt_or_a_mistake() {
    let desk = Desk::new();
    let review = SlashCommand::new("review", "review a file", async |call: Invocation| {
        Ok(Action::Prompt(format!("Review {}.", call.words().join(" and "))))
    });
    let coding = desk.scripted("", []).with_command(review.with_arguments("FILE..."));
    let agent = coding.open(session("s").attended()).await.unwrap();

    let prompt = |text: &str| Ok(Action::Prompt(text.into()));
    let cases = [
        (" hello /new", prompt(" hello /new")),
        ("/etc/hosts is empty", prompt("/etc/hosts is empty")),
        ("/review a  b", prompt("Review a and b.")),
        (" /New ", Ok(Action::Switch(None))),
        ("/nope", Err("/nope is not a command; /help lists them")),
        ("/fix-it 7", Err("/fix-it is not a command; /help lists them")),
        ("/new now", Err("/new takes nothing after its name")),
        ("/rewind 1 2", Err("use /rewind, or /rewind N")),
        ("/fork last", Err(r#""last" is not the number of a turn"#)),
        ("/model a b c", Err("use /model NAME, or /model PROVIDER NAME")),
        ("/jobs stop 3", Err("there is no job 3; /jobs lists them")),
    ];
    for (line, expected) in cases {
        assert_eq!(type_in(&agent, line).await, expected.map_err(String::from), "{line:?}");
    }
}

#[tokio::test]
async fn a_command_of_your_own_takes_the_place_of_the_one_of_its_name() {
    let desk = Desk::new();
    let compact = SlashCommand::new("compact", "my own", async |_| Ok(Action::Resume));
    let coding = desk.scripted("", []).with_command(compact);
    let agent = coding.open(session("s").attended()).await.unwrap();
    assert_eq!(type_in(&agent, "/compact").await, Ok(Action::Resume));
}

#[tokio::test]
async fn another_provider_gets_nothing_of_the_old_endpoint_and_the_same_one_keeps_it() {
    let desk = Desk::new();
    let coding = desk.coding("model = 'm'\nbase-url = 'http://127.0.0.1:1/v1'\nheader = ['k: v']");
    let agent = coding.with_provider(acme()).open(session("s").attended()).await.unwrap();
    let has_url = || agent.session().state().config().policy.contains_key("base-url");

    type_in(&agent, "/model openai n").await.unwrap();
    assert!(has_url());

    let shown = type_in(&agent, "/model Acme other").await;
    assert_eq!(shown, Ok(Action::Show("the model is acme other".into())));
    assert!(!has_url());
    assert_eq!(Coding::of(&agent).unwrap().given_settings().keys(), ["provider", "model"]);
}

#[tokio::test]
async fn a_model_that_reasons_is_followed_by_its_efforts() {
    let desk = Desk::new();
    let settings = "provider = 'anthropic'\nmodel = 'm'\nbase-url = 'http://127.0.0.1:1'";
    let agent = desk.coding(settings).open(session("s").attended()).await.unwrap();
    let effort = || agent.session().state().config().model.reasoning_effort.clone();

    let choice = "/model anthropic claude-opus-5-6".to_owned();
    assert!(lines_of(type_in(&agent, "/model").await).contains(&choice));
    assert!(lines_of(type_in(&agent, &choice).await).contains(&"/effort high".to_owned()));

    type_in(&agent, "/effort High").await.unwrap();
    assert_eq!(effort().as_deref(), Some("high"));
    type_in(&agent, "/effort default").await.unwrap();
    assert_eq!(effort(), None);
    assert!(type_in(&agent, "/effort hihg").await.unwrap_err().contains("is no effort"));
}

#[tokio::test]
async fn cycling_the_mode_never_leads_to_all() {
    let desk = Desk::new();
    let agent = desk.scripted("", []).open(session("s").attended()).await.unwrap();
    let (_, mode) = agent.context().controls().remove(0);
    let mut visited = Vec::new();
    for _ in 0..4 {
        mode.set(&agent, &mode.after(&mode.current(&agent)).unwrap()).await.unwrap();
        visited.push(mode.current(&agent));
    }
    assert_eq!(visited, ["edit", "auto", "plan", "ask"]);
}

#[tokio::test]
async fn rewind_lists_the_turns_or_goes_back() {
    let desk = Desk::new();
    let script = [say("done"), write_file("a", "new"), say("done")];
    let coding = desk.scripted("permissions = 'edit'", script);
    let agent = coding.open(session("s").attended()).await.unwrap();
    agent.run("first").await.unwrap();
    agent.run("second").await.unwrap();

    assert_eq!(lines_of(type_in(&agent, "/rewind").await), ["/rewind 1", "/rewind 0"]);
    assert_eq!(lines_of(type_in(&agent, "/rewind 1").await), ["/rewind 1 yes"]);
    type_in(&agent, "/rewind 1 yes").await.unwrap();
    assert_eq!(desk.read("project/a"), None);
}

#[tokio::test]
async fn sessions_are_listed_and_found_by_a_prefix() {
    let desk = Desk::new();
    let coding = desk.scripted("", [say("a"), say("b")]);
    for id in ["fix-a", "fix-ab"] {
        let agent = coding.open(session(id)).await.unwrap();
        agent.run("go").await.unwrap();
        agent.close().await;
    }
    let agent = coding.open(session("s").attended()).await.unwrap();
    let switch_to = |id: &str| Ok(Action::Switch(Some(id.parse().unwrap())));

    let mut listed = lines_of(type_in(&agent, "/sessions").await);
    listed.sort();
    assert_eq!(listed, ["/sessions fix-a", "/sessions fix-ab"]);
    assert_eq!(type_in(&agent, "/sessions fix-a").await, switch_to("fix-a"));
    assert!(type_in(&agent, "/sessions fix").await.unwrap_err().starts_with("fix could be any"));
    coding.delete_session(&"fix-a".parse().unwrap()).await.unwrap();
    assert_eq!(type_in(&agent, "/sessions fix").await, switch_to("fix-ab"));
}

#[tokio::test]
async fn a_summary_gets_the_users_guidance() {
    let desk = Desk::new();
    let summary = "The user said go, and the assistant gave a long answer about the word long.";
    let coding = desk.scripted("", [say("long ".repeat(2000)), say(summary)]);
    let agent = coding.open(session("s").attended()).await.unwrap();
    agent.run("go").await.unwrap();

    assert_eq!(type_in(&agent, "/compact keep the paths").await, Ok(Action::Show(String::new())));

    let log = desk.read("home/sessions/s.jsonl").unwrap();
    assert!(log.contains("The user asks this of the summary: keep the paths"));
}

#[tokio::test]
async fn an_open_turn_is_not_compacted() {
    let desk = Desk::new();
    let coding = desk.scripted("", [write_file("a", "new")]);
    let agent = coding.open(session("s").attended()).await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(type_in(&agent, "/compact").await, Err("a turn is open; /resume it first".into()));
}
