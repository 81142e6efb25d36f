//! Beginning a session with a history from elsewhere.

use crate::scripted;
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh_testkit::{json, say};

fn looks_up_two() -> Message {
    Message::assistant("")
        .with_call(ToolCall::new("a", "order", json!({"id": 1})))
        .with_call(ToolCall::new("b", "order", json!({"id": 2})))
}

fn history() -> Vec<Message> {
    vec![
        Message::assistant("Welcome."),
        Message::user("Where are my orders?"),
        looks_up_two(),
        Message::tool("b", "second"),
        Message::tool("a", "first"),
        Message::assistant("On their way."),
    ]
}

#[tokio::test]
async fn an_imported_history_is_what_the_model_sees() {
    let agent = scripted([say("You are welcome.")]).build().await.unwrap();
    agent.import(&history()).await.unwrap();
    agent.run("Thanks").await.unwrap();

    let seen = agent.session().derive_messages();
    let texts: Vec<&str> = seen.iter().map(|message| message.content.as_str()).collect();
    let imported = ["Welcome.", "Where are my orders?", "", "first", "second", "On their way."];
    assert_eq!(texts[..6], imported);
    assert_eq!(texts[6..], ["Thanks", "You are welcome."]);
    assert_eq!(seen[3].tool_call_id.as_ref(), Some(&seen[2].tool_calls[0].id));
}

#[tokio::test]
async fn a_history_that_is_not_whole_is_refused_and_nothing_is_logged() {
    let agent = scripted([]).build().await.unwrap();
    let before = agent.session().state().seq();
    let hello = Message::user("Hello");
    for (messages, fault) in [
        (vec![Message::system("Be brief."), hello.clone()], "a system message"),
        (vec![Message::assistant("Hi"), hello.clone()], "from message 1 on, the user has no reply"),
        (vec![looks_up_two(), Message::tool("a", "")], r#"the call "b" has no result"#),
        (
            vec![Message::assistant("Hi"), Message::tool("a", "")],
            r#"the result for "a" has no call"#,
        ),
        (vec![hello, Message::tool("a", "")], "no call before it"),
    ] {
        let error = agent.import(&messages).await.unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
    assert_eq!(agent.session().state().seq(), before);

    agent.import(&history()).await.unwrap();
    let error = agent.import(&history()).await.unwrap_err().to_string();
    assert!(error.ends_with("the session has a conversation already"), "{error}");
}

#[cfg(all(feature = "replay", feature = "session-jsonl"))]
#[tokio::test]
async fn an_import_has_its_owner_from_the_start_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    let builder = scripted([say("You are welcome.")]).system("Be kind.");
    let agent = builder.jsonl(folder.path()).session("s").build().await.unwrap();
    agent.import_for("north", &history()).await.unwrap();
    agent.run(Input::new("Mine").with_owner("south")).await.expect_err("it is another's");
    agent.run(Input::new("Thanks").with_owner("north")).await.unwrap();
    agent.close().await;

    let log = folder.path().join("s.jsonl");
    scripted([]).system("Be kind.").replay(&log).await.unwrap();
    scripted([]).system("Be curt.").replay(&log).await.expect_err("the live turn is compared");
}
