//! A session as text that is the same on every run: it has no times and no random ids, and parallel
//! calls are in the model's order. The work is done by [`snapshot`].

use minidsh::message::History;
use minidsh::session::snapshot;
use minidsh::session_api::Session;
use std::sync::Arc;

/// The conversation as people read it.
///
/// If a step is still open, the calls that it has started and the approvals that it waits for
/// follow the messages.
pub fn transcript(session: &Arc<dyn Session>) -> String {
    snapshot::transcript(session)
}

/// The messages that the model sees, with one JSON object on each line.
pub fn messages(session: &Arc<dyn Session>) -> String {
    snapshot::messages(session)
}

/// The log, with one event on each line.
///
/// A request's header shows only the names of its tools. [`requests`] shows them in full.
///
/// # Panics
/// If the log cannot be read.
pub async fn events(session: &Arc<dyn Session>) -> String {
    snapshot::events(session).await
}

/// The request of each step, shown as what it adds to the request before it.
///
/// # Panics
/// If the log cannot be read, or is not valid.
pub async fn requests(session: &Arc<dyn Session>) -> String {
    snapshot::requests(session).await
}

/// Checks that a provider would accept `history`: every tool call is followed by exactly one result,
/// the results are in the order of the calls, and no call's id is used twice.
///
/// # Errors
/// A sentence that names the first message, or the call, that breaks one of these rules.
pub fn check_history(history: &History) -> Result<(), String> {
    snapshot::check_history(history)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ScriptedModel, call, json, say};
    use minidsh::message::ToolCall;
    use minidsh::prelude::{Agent, Message, tool};
    use std::time::Duration;

    async fn greeted() -> Agent {
        let model = ScriptedModel::new([say("Hello.")]);
        let agent = Agent::builder().model(model).build().await.unwrap();
        agent.run("Hi.").await.unwrap();
        agent
    }

    #[tokio::test]
    async fn the_transcript_is_the_conversation() {
        assert_eq!(transcript(greeted().await.session()), "user: Hi.\nassistant: Hello.\n");
    }

    #[tokio::test]
    async fn the_messages_are_json() {
        insta::assert_snapshot!(messages(greeted().await.session()), @r#"
        {"role":"user","content":"Hi."}
        {"role":"assistant","content":"Hello.","origin":{"provider":"custom","model":"model"}}
        "#);
    }

    #[tokio::test]
    async fn the_events_are_the_log() {
        let events = events(greeted().await.session()).await;
        assert_eq!(events.lines().next(), Some(r#"session/start {"format":1}"#));
        assert_eq!(events.lines().last(), Some(r#"turn/end {"reason":"done"}"#));
    }

    #[tokio::test]
    async fn the_requests_are_what_the_model_was_sent() {
        insta::assert_snapshot!(requests(greeted().await.session()).await, @r#"
        --- request 1, after 0 messages as before
        model: {"provider":"custom","name":"model"}
        user: Hi.
        "#);
    }

    #[tokio::test(start_paused = true)]
    async fn a_transcript_shows_a_call_that_was_cut_off() {
        let hang = tool("hang", "", async |(): ()| std::future::pending::<Result<(), _>>().await);
        let model = ScriptedModel::new([call("hang", json!({}))]);
        let agent = Agent::builder().model(model).tool(hang).build().await.unwrap();

        tokio::time::timeout(Duration::from_secs(1), agent.run("go")).await.unwrap_err();

        assert_eq!(transcript(agent.session()), "user: go\nstarted, with no result: hang {}\n");
    }

    #[test]
    fn a_history_is_valid_once_its_call_has_a_result() {
        let mut history = History::default();
        history.push(Message::assistant("").with_call(ToolCall::new("a", "look", json!({}))));
        assert_eq!(check_history(&history), Err("the call a has no result".into()));

        history.push(Message::tool("a", "seen"));
        assert_eq!(check_history(&history), Ok(()));
    }
}
