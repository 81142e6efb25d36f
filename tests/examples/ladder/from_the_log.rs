//! Rungs 5 to 9: the messages become a log, and the loop becomes a function of it.

use crate::by_hand::parts;
use crate::story::{QUESTION, script};
use minidsh::agent_api::Agent;
use minidsh::llm::Scripted;
use minidsh::prelude::{BoxError, Call, Scope, Tool, ToolsContext, Verdict};
use minidsh::session_api::{SessionId, SessionSpec};
use minidsh::{agent_loop::LogLoop, compaction::Compaction, scheduler::ParallelScheduler};
use minidsh::{session::SessionLog, session_jsonl::JsonlStore};
use minidsh_testkit::say;
use tokio::time::Instant;

fn logged(lines: impl IntoIterator<Item = Scripted>) -> Result<Scope, BoxError> {
    let (ctx, _) = parts(lines)?;
    ctx.mount(SessionLog)?;
    ctx.mount(LogLoop)?;
    Ok(ctx)
}

pub(crate) async fn with_session() -> Result<String, BoxError> {
    let agent = Agent::open(logged(script())?, SessionSpec::default()).await?;
    agent.run(QUESTION).await?;
    let (records, messages) = (agent.session().records().await?, agent.session().derive_messages());
    Ok(format!("{} records project to {} messages.", records.len(), messages.len()))
}

pub(crate) async fn with_scheduler() -> Result<String, BoxError> {
    let agent = Agent::open(logged([script(), script()].concat())?, SessionSpec::default()).await?;
    let seconds = async || {
        let began = Instant::now();
        agent.run(QUESTION).await.map(|_| began.elapsed().as_secs())
    };
    let one_by_one = seconds().await?;
    agent.context().mount(ParallelScheduler::default())?;
    Ok(format!("One by one: {one_by_one} s. Together: {} s.", seconds().await?))
}

pub(crate) async fn with_scopes() -> Result<String, BoxError> {
    let ctx = logged([])?;
    let trusted = Agent::open(ctx.child(), SessionSpec::default()).await?;
    let guest = Agent::open(ctx.child(), SessionSpec::default()).await?;
    guest.context().mask::<dyn Tool>("weather");
    let [trusted, guest] =
        [trusted, guest].map(|agent| agent.context().all_named::<dyn Tool>().len());
    Ok(format!("One agent sees {trusted} tool, and its sibling {guest}."))
}

pub(crate) async fn with_store() -> Result<String, BoxError> {
    let (folder, [asks, answers]) = (tempfile::tempdir()?, script());
    let process = async |line| {
        let ctx = logged([line])?;
        ctx.mount(JsonlStore::new(folder.path()))?;
        ctx.add_guard(|_: &Call| Verdict::Ask("each look-up costs money".into()));
        ctx.mount(ParallelScheduler::default())?;
        Ok::<_, BoxError>(Agent::open(ctx, "trip".parse::<SessionId>()?).await?)
    };
    process(asks).await?.run(QUESTION).await?;
    let next_week = process(answers).await?;
    let waiting = next_week.waiting().len();
    Ok(format!(
        "A new agent finds {waiting} approvals waiting, and then answers: {}",
        next_week.approve_all().await?
    ))
}

pub(crate) async fn with_compaction() -> Result<String, BoxError> {
    let ctx = logged([
        say("On and on. ".repeat(3000)),
        say("We spoke of the weather."),
        say("In Lima."),
    ])?;
    ctx.mount(Compaction::default())?;
    let agent = Agent::open(ctx, SessionSpec::default()).await?;
    agent.configure(|config| config.context_window = Some(8000)).await?;
    agent.run("Tell me all about the weather.").await?;
    agent.run(QUESTION).await?;
    let seen = agent.session().derive_messages()[0].content.replace("\n\n", " ");
    let kept = format!("{:?}", agent.session().records().await?).contains("On and on.");
    Ok(format!("The model now sees {seen:?} The log still has every word: {kept}."))
}
