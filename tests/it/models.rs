use crate::scripted;
use minidsh::llm::{Fallback, Retry};
use minidsh::llm_api::{AsAdapter, AsModel, ErrorKind, ModelConfig, ModelError};
use minidsh::prelude::*;
use minidsh_testkit::*;
use std::time::Duration;
use tokio::time::Instant;

#[tokio::test]
async fn one_function_over_two_models() {
    let rows = [
        "EchoModel | echo: 你好，介绍一下你自己 | end_turn | 0, 0",
        r#"ScriptedModel | 我先查一下 + t1 get_time {"tz":"UTC"} | tool_use | 30, 12"#,
        "ScriptedModel | 现在是 10:00 | end_turn | 48, 9",
    ];
    assert_eq!(
        minidsh_tests::two_models::table().await.unwrap(),
        (rows.map(String::from).into(), 2)
    );
}

#[tokio::test]
async fn a_model_wrapped_both_ways_sees_the_same_messages_and_a_script_runs_out() {
    let (model, messages) =
        (ScriptedModel::new([say("one")]), [Message::system("s"), Message::user("u")]);
    let wrapped = AsModel::new(AsAdapter::new(model.clone()), ModelConfig::default());
    assert_eq!(wrapped.complete(&messages, &[]).await.unwrap().message.content, "one");
    assert_eq!(model.calls()[0].messages, messages);
    assert!(
        wrapped
            .complete(&messages, &[])
            .await
            .unwrap_err()
            .message
            .contains("did not finish in the expected steps")
    );
}

#[tokio::test]
async fn an_unknown_provider_lists_the_known_ones() {
    let agent = scripted([])
        .configure(|config| config.model.provider = "nope".into())
        .build()
        .await
        .unwrap();
    let error = agent.run("go").await.unwrap_err().to_string();
    assert!(error.contains("\"nope\"") && error.contains("the known ones are custom"), "{error}");
}

fn wait(seconds: u64) -> Scripted {
    let mut error = ModelError::new(ErrorKind::RateLimit, "slow down");
    error.retry_after_ms = Some(seconds * 1000);
    error.into()
}

#[tokio::test(start_paused = true)]
async fn only_what_may_pass_is_retried_and_a_long_wait_ends_the_turn() {
    for (first, seconds, answer) in [
        (fail(ErrorKind::Transport, "x"), 0..2, "done"),
        (wait(120), 120..121, "done"),
        (wait(3600), 0..1, "60 minutes"),
        (fail(ErrorKind::Quota, "x"), 0..1, "quota"),
        (fail(ErrorKind::Authentication, "x"), 0..1, "refused access"),
        (fail(ErrorKind::BadRequest, "x"), 0..1, "refused the request"),
    ] {
        let (agent, began) =
            (scripted([first, say("done")]).build().await.unwrap(), Instant::now());
        let said = agent
            .run("go")
            .await
            .map_or_else(|error| error.to_string(), |outcome| outcome.to_string());
        assert!(
            said.contains(answer) && seconds.contains(&began.elapsed().as_secs()),
            "{said} after {:?}",
            began.elapsed()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_works_during_the_wait() {
    let (agent, began) = (scripted([wait(200)]).build().await.unwrap(), Instant::now());
    let mut deltas = agent.context().subscribe::<Delta>();
    let cancel = async {
        assert!(matches!(deltas.recv().await, Some(Ok(Delta::Retry { attempt: 1, .. }))));
        agent.cancel().await.unwrap();
    };
    assert_eq!(
        crate::stopped(tokio::join!(agent.run("go"), cancel).0.unwrap()),
        EndReason::Interrupted
    );
    assert!(began.elapsed() < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn the_fallback_answers_once_the_retries_are_spent() {
    let busy = ScriptedModel::new(vec![fail(ErrorKind::Overloaded, "busy"); 3]);
    let builder = Agent::builder().model(busy.clone()).without_defaults();
    builder.context().add_adapter("spare", AsAdapter::new(EchoModel::new()));
    let builder = builder
        .plugin(Fallback::new(ModelConfig::new("spare", "s")))
        .plugin(Retry::default().with_retries(2));
    let agent = builder.build().await.unwrap();
    assert_eq!((agent.run("go").await.unwrap().text(), busy.calls().len()), ("echo: go", 3));
    assert_eq!(agent.session().derive_messages()[1].origin.as_ref().unwrap().provider, "spare");
}
