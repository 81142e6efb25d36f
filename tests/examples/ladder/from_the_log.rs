//! Rungs 5 to 9: the messages become a log, and the loop becomes a function of it.

use crate::by_hand::scope_with_tools;
use crate::story::{QUESTION, answer, ask_for_both_cities, script};
use minidsh::agent_api::Agent;
use minidsh::agent_loop::LogLoop;
use minidsh::compaction::Compaction;
use minidsh::llm::{Scripted, ScriptedModel};
use minidsh::prelude::{BoxError, Call, Scope, Tool, ToolsContext, Verdict};
use minidsh::scheduler::ParallelScheduler;
use minidsh::session::SessionLog;
use minidsh::session_api::{SessionId, SessionSpec};
use minidsh::session_jsonl::JsonlStore;
use minidsh_testkit::say;
use std::path::Path;
use tokio::time::Instant;

fn scope_with_log(replies: impl IntoIterator<Item = Scripted>) -> Result<Scope, BoxError> {
    let ctx = scope_with_tools(ScriptedModel::new(replies))?;
    ctx.mount(SessionLog)?;
    ctx.mount(LogLoop)?;
    Ok(ctx)
}

pub(crate) async fn with_session() -> Result<String, BoxError> {
    let ctx = scope_with_log(script())?;
    let agent = Agent::open(ctx, SessionSpec::default()).await?;

    agent.run(QUESTION).await?;

    let records = agent.session().records().await?;
    let messages = agent.session().derive_messages();
    Ok(format!("{} records project to {} messages.", records.len(), messages.len()))
}

async fn seconds_to_answer(agent: &Agent) -> Result<u64, BoxError> {
    let began = Instant::now();
    agent.run(QUESTION).await?;
    Ok(began.elapsed().as_secs())
}

pub(crate) async fn with_scheduler() -> Result<String, BoxError> {
    let ctx = scope_with_log([script(), script()].concat())?;
    let agent = Agent::open(ctx, SessionSpec::default()).await?;

    let one_by_one = seconds_to_answer(&agent).await?;
    agent.context().mount(ParallelScheduler::default())?;
    let together = seconds_to_answer(&agent).await?;

    Ok(format!("One by one: {one_by_one} s. Together: {together} s."))
}

pub(crate) async fn with_scopes() -> Result<String, BoxError> {
    let ctx = scope_with_log([])?;
    let trusted = Agent::open(ctx.child(), SessionSpec::default()).await?;
    let guest = Agent::open(ctx.child(), SessionSpec::default()).await?;

    guest.context().mask::<dyn Tool>("weather");

    let trusted_tools = trusted.context().all_named::<dyn Tool>().len();
    let guest_tools = guest.context().all_named::<dyn Tool>().len();
    Ok(format!("One agent sees {trusted_tools} tool, and its sibling {guest_tools}."))
}

/// Opens the session `trip` as a new process would: from nothing but the files in `folder`.
async fn open_trip(folder: &Path, next_reply: Scripted) -> Result<Agent, BoxError> {
    let ctx = scope_with_log([next_reply])?;
    ctx.mount(JsonlStore::new(folder))?;
    ctx.mount(ParallelScheduler::default())?;
    ctx.add_guard(|_: &Call| Verdict::Ask("each look-up costs money".into()));
    let id: SessionId = "trip".parse()?;
    Ok(Agent::open(ctx, id).await?)
}

pub(crate) async fn with_store() -> Result<String, BoxError> {
    let folder = tempfile::tempdir()?;

    let today = open_trip(folder.path(), ask_for_both_cities()).await?;
    today.run(QUESTION).await?;
    drop(today);

    let next_week = open_trip(folder.path(), answer()).await?;
    let waiting = next_week.waiting().len();
    let outcome = next_week.approve_all().await?;

    Ok(format!("A new agent finds {waiting} approvals waiting, and then answers: {outcome}"))
}

pub(crate) async fn with_compaction() -> Result<String, BoxError> {
    let long_reply = say("On and on. ".repeat(3000));
    let summary = say("We spoke of the weather.");
    let ctx = scope_with_log([long_reply, summary, answer()])?;
    ctx.mount(Compaction::default())?;
    let agent = Agent::open(ctx, SessionSpec::default()).await?;
    agent.configure(|config| config.context_window = Some(8000)).await?;

    agent.run("Tell me all about the weather.").await?;
    agent.run(QUESTION).await?;

    let first_message = agent.session().derive_messages()[0].content.replace("\n\n", " ");
    let records = agent.session().records().await?;
    let kept = format!("{records:?}").contains("On and on.");
    Ok(format!("The model now sees {first_message:?} The log still has every word: {kept}."))
}
