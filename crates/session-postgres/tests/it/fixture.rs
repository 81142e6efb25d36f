//! What release 0.1 stored must open for good. `fixtures/v1.sql` is never regenerated.

use crate::server::{TestDatabase, id, stored};
use minidsh_agent_api::{Agent, Outcome};
use minidsh_context::Scope;
use minidsh_llm::ScriptedModel;
use minidsh_llm_api::{AsAdapter, LlmContext};
use minidsh_message::Message;
use minidsh_session_api::{SessionQuery, SessionStatus, Store};
use minidsh_session_jsonl::JsonlStore;
use minidsh_session_postgres::PostgresStore;
use minidsh_tools_api::{Call, ToolsContext, Verdict, tool};
use serde_json::{Map, Value};

/// The agent whose session is in the fixture. Its one tool needs approval.
async fn open_shop(store: &PostgresStore, model: &ScriptedModel) -> Agent {
    let ctx = Scope::new();
    ctx.mount(store.clone()).unwrap();
    ctx.mount(minidsh_session::SessionLog).unwrap();
    ctx.mount(minidsh_llm::LlmRouter).unwrap();
    ctx.mount(minidsh_tools::ToolPipeline::default()).unwrap();
    ctx.mount(minidsh_agent_loop::LogLoop).unwrap();
    ctx.add_adapter("script", AsAdapter::new(model.clone()));
    ctx.add_tool(tool("refund", "Refunds an order", async |args: Map<String, Value>| {
        Ok(format!("refunded {}", args["order"]))
    }));
    ctx.add_guard(|_: &Call| Verdict::Ask("it moves money".into()));
    Agent::open(ctx, id("shop")).await.unwrap()
}

async fn store_of_first_release() -> PostgresStore {
    let db = TestDatabase::new().await;
    db.run(include_str!("../fixtures/v1.sql")).await;
    db.store().await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_stored_by_the_first_release_goes_on() {
    let store = store_of_first_release().await;
    let model = ScriptedModel::new([Message::assistant("Refunded.")]);
    let agent = open_shop(&store, &model).await;
    let outcome = agent.resume().await.unwrap();
    let Outcome::Suspended(waiting) = outcome else { panic!("it does not wait: {outcome}") };
    assert_eq!(waiting[0].args.to_string(), r#"{"order":7}"#);

    assert_eq!(agent.approve_all().await.unwrap().text(), "Refunded.");
    let state = minidsh_session::verify(&store, &id("shop")).await.unwrap();
    let texts: Vec<_> = state.derive_messages().iter().map(|m| m.content.clone()).collect();
    assert_eq!(texts, ["Grüße\0🦀", "Hello.", "Refund order 7", "", "refunded 7", "Refunded."]);

    // New sessions find room beside the old one.
    store.open(&id("another")).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_goes_to_a_file_and_back_byte_for_byte() {
    let store = store_of_first_release().await;
    let before = stored(&store, "shop").await;
    assert!(before.len() > 10, "the fixture has only {} records", before.len());
    let folder = tempfile::tempdir().unwrap();
    let files = JsonlStore::new(folder.path());

    minidsh_session::copy(&store, &files, &id("shop")).await.unwrap();
    store.delete(&id("shop")).await.unwrap();
    minidsh_session::copy(&files, &store, &id("shop")).await.unwrap();

    assert_eq!(stored(&store, "shop").await, before);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_of_the_first_release_is_listed_and_then_not_read_again() {
    let db = TestDatabase::new().await;
    db.run(include_str!("../fixtures/v1.sql")).await;
    let store = db.store().await;
    let with = async |status| {
        store.find(&SessionQuery::new().with_status(status)).await.unwrap().sessions.len()
    };
    assert_eq!(with(SessionStatus::Suspended).await, 1);

    // A writer that is no host keeps no summary.
    let model = ScriptedModel::new([Message::assistant("Refunded.")]);
    open_shop(&store, &model).await.approve_all().await.unwrap();
    assert_eq!(with(SessionStatus::Suspended).await, 0);

    db.run("delete from minidsh_records").await;
    assert_eq!(with(SessionStatus::Done).await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_stored_by_the_second_release_is_listed_and_goes_on() {
    let db = TestDatabase::new().await;
    db.run(include_str!("../fixtures/v2.sql")).await;
    let store = db.store().await;
    let waiting = store.find(&SessionQuery::new().with_status(SessionStatus::Suspended)).await;
    assert_eq!(waiting.unwrap().sessions[0].title, "Refund order 7");

    let model = ScriptedModel::new([Message::assistant("Refunded.")]);
    let agent = open_shop(&store, &model).await;
    assert_eq!(agent.approve_all().await.unwrap().text(), "Refunded.");
    let state = minidsh_session::verify(&store, &id("shop")).await.unwrap();
    assert_eq!(state.derive_messages()[2].content, "refunded 7");
}

/// Shows how the session in `v2.sql` was made. `pg_dump --inserts` then wrote the file.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_is_stored_as_for_the_second_dump() {
    let db = TestDatabase::new().await;
    let store = db.store().await;
    let refund = minidsh_message::ToolCall::new("c", "refund", serde_json::json!({"order": 7}));
    let model = ScriptedModel::new([Message::assistant("").with_call(refund)]);
    let agent = open_shop(&store, &model).await;
    agent.configure(|config| config.model.provider = "script".into()).await.unwrap();
    agent.run("Refund order 7").await.unwrap();
    let waiting = store.find(&SessionQuery::new().with_status(SessionStatus::Suspended)).await;
    assert_eq!(waiting.unwrap().sessions.len(), 1);
}
