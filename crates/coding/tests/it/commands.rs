use crate::{Desk, acme, session, write_file};
use minidsh_coding::prelude::*;
use minidsh_coding::{Action, Coding, Invocation, SlashCommand};
use minidsh_testkit::say;

async fn type_in(agent: &Agent, line: &str) -> Result<Action, String> {
    let commands = Coding::of(agent).unwrap().commands();
    commands.run(agent, line).await.map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_line_is_a_command_a_prompt_or_a_mistake() {
    let desk = Desk::new();
    let review = SlashCommand::new("review", "review a file", async |call: Invocation| {
        Ok(Action::Prompt(format!("Review {}.", call.arguments.join(" and "))))
    });
    let coding = desk.scripted("", []).with_command(review.with_arguments("FILE..."));
    let agent = coding.open(session("s")).await.unwrap();

    let prompt = |text: &str| Ok(Action::Prompt(text.into()));
    let cases = [
        (" hello /resume", prompt(" hello /resume")),
        ("/etc/hosts is empty", prompt("/etc/hosts is empty")),
        ("/review a  b", prompt("Review a and b.")),
        (" /resume ", Ok(Action::Resume)),
        ("/compact", Ok(Action::Compact)),
        ("/nope", Err(r#""/nope" is not a command; /help lists them"#)),
        ("/resume now", Err(r#""/resume now" is not a command; /help lists them"#)),
        ("/rewind 1 2", Err(r#""/rewind 1 2" is not a command; /help lists them"#)),
        ("/fork last", Err(r#""last" is not the number of a turn"#)),
        ("/model a b c", Err("use /model NAME, or /model PROVIDER NAME")),
    ];
    for (line, expected) in cases {
        assert_eq!(type_in(&agent, line).await, expected.map_err(String::from), "{line:?}");
    }
}

#[test]
fn a_command_of_your_own_takes_the_place_of_the_one_of_its_name() {
    let desk = Desk::new();
    let compact = SlashCommand::new("compact", "my own", async |_| Ok(Action::Compact));
    let commands = desk.coding("").with_command(compact).commands();

    let names: Vec<&str> = commands.all().iter().map(SlashCommand::name).collect();
    assert_eq!(names, ["model", "compact", "rewind", "fork", "resume", "mode"]);
    assert_eq!(commands.all()[1].summary(), "my own");
}

#[tokio::test]
async fn another_provider_gets_nothing_of_the_old_endpoint() {
    let desk = Desk::new();
    let coding = desk.coding("model = 'm'\nbase-url = 'http://127.0.0.1:1/v1'\nheader = ['k: v']");
    let agent = coding.with_provider(acme()).open(session("s")).await.unwrap();

    let shown = type_in(&agent, "/model Acme other").await;

    assert_eq!(shown, Ok(Action::Show("the model is acme other".into())));
    assert_eq!(agent.session().state().config().policy.get("base-url"), None);
    assert_eq!(Coding::of(&agent).unwrap().given_settings().keys(), ["provider", "model"]);
}

#[tokio::test]
async fn rewind_lists_the_turns_or_goes_back() {
    let desk = Desk::new();
    let script = [say("done"), write_file("a", "new"), say("done")];
    let agent = desk.scripted("permissions = 'edit'", script).open(session("s")).await.unwrap();
    agent.run("first").await.unwrap();
    agent.run("second").await.unwrap();

    let Ok(Action::ListTurns(turns)) = type_in(&agent, "/rewind").await else {
        panic!("no turns were listed");
    };
    let turns: Vec<_> = turns.iter().map(|turn| (turn.number, turn.prompt.as_str())).collect();
    assert_eq!(turns, [(1, "first"), (2, "second")]);

    type_in(&agent, "/rewind 1").await.unwrap();
    assert_eq!(desk.read("project/a"), None);
}

#[tokio::test]
async fn an_open_turn_is_not_compacted() {
    let desk = Desk::new();
    let agent = desk.scripted("", [write_file("a", "new")]).open(session("s")).await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(type_in(&agent, "/compact").await, Err("a turn is open; /resume it first".into()));
}
