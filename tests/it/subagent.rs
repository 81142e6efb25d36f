use crate::{counted, hanging, logged, outcomes, results, scripted, stopped};
use minidsh::llm_api::{ModelResponse, StopReason, Usage};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, load};
use minidsh::subagent::SubagentTool;
use minidsh_testkit::*;

fn task() -> Scripted {
    call("task", json!({"prompt": "Do your part."}))
}

#[tokio::test]
async fn an_approval_two_levels_down_suspends_the_top_and_outlives_it() {
    let (store, (pay, paid)) = (MemoryStore::new(), counted("pay"));
    let open = |script: Vec<_>| {
        scripted(script)
            .plugin(store.clone())
            .session("s")
            .tool(pay.clone())
            .tool(SubagentTool::default())
            .ask_before("pay")
            .build()
    };
    let Outcome::Suspended(asks) =
        open(vec![task(), task(), call("pay", json!({}))]).await.unwrap().run("go").await.unwrap()
    else {
        panic!()
    };
    assert_eq!((asks[0].id.matches('/').count(), asks[0].name.as_str(), paid()), (2, "pay", 0));
    let agent = open(vec![say("paid"), say("my child paid"), say("done")]).await.unwrap();
    assert_eq!((agent.approve_all().await.unwrap().text(), paid()), ("done", 1));
    assert_eq!(results(&agent).await[0].result, "my child paid");
}

#[tokio::test]
async fn depth_and_number_are_limited() {
    let model = ScriptedModel::new([task(), say("first"), task(), say("done")]);
    let agent = Agent::builder()
        .model(model.clone())
        .tool(SubagentTool::default().with_limits(1, 1))
        .build()
        .await
        .unwrap();
    agent.run("go").await.unwrap();
    assert_eq!((model.calls()[1].tools.len(), &*outcomes(&agent).await), (0, "ok error"));
}

#[tokio::test]
async fn what_a_child_spends_counts_against_its_parent() {
    let dear = ModelResponse::new(
        Message::assistant("That was dear."),
        StopReason::EndTurn,
        Usage::new(900, 200),
    );
    let agent = scripted([task(), dear.into()])
        .tool(SubagentTool::default())
        .configure(|config| config.limits.tokens = Some(1000));
    assert_eq!(
        stopped(agent.build().await.unwrap().run("go").await.unwrap()),
        EndReason::TokenLimit
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancel_reaches_the_child() {
    let store = MemoryStore::new();
    let agent = scripted([task(), call("hang", json!({}))])
        .plugin(store.clone())
        .tool(SubagentTool::default())
        .tool(hanging("hang"));
    let agent = agent.build().await.unwrap();
    let begun = logged(&agent, "custom");
    let cancel = async {
        begun.await;
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        agent.cancel().await
    };
    assert_eq!(stopped(tokio::join!(agent.run("go"), cancel).0.unwrap()), EndReason::Interrupted);
    let child =
        format!("{}-{}", agent.session().state().start().unwrap().uid, results(&agent).await[0].id);
    assert!(
        load(&store, &child.parse().unwrap()).await.unwrap().last_turn().unwrap().cancel.is_some()
    );
}

#[tokio::test]
async fn a_child_whose_log_is_missing_is_not_started_again() {
    let (stores, (pay, paid)) = ([MemoryStore::new(), MemoryStore::new()], counted("pay"));
    let open = |at: usize, script: Vec<_>| {
        scripted(script)
            .plugin(stores[at].clone())
            .session("s")
            .tool(pay.clone())
            .tool(SubagentTool::default())
            .ask_before("pay")
            .build()
    };
    open(0, vec![task(), call("pay", json!({}))]).await.unwrap().run("go").await.unwrap();
    minidsh::session::copy(&stores[0], &stores[1], &"s".parse().unwrap()).await.unwrap();
    let agent = open(1, vec![say("done")]).await.unwrap();
    agent.approve_all().await.unwrap();
    assert!(results(&agent).await[0].result.contains("its log is missing") && paid() == 0);
}
