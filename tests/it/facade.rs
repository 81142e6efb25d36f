use crate::{counted, scripted};
use minidsh::AskError;
use minidsh::prelude::*;
use minidsh_testkit::*;
use std::sync::{Arc, Mutex};

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct City {
    name: String,
    people: u32,
}

#[tokio::test]
async fn a_typed_answer_is_checked_and_sent_back_a_limited_number_of_times() {
    let (wrong, right) = (
        say(r#"{"name": "Lima", "people": "many"}"#),
        say("```json\n{\"name\": \"Lima\", \"people\": 9}\n```"),
    );
    let agent = scripted([
        wrong.clone(),
        right,
        say(r#"{"value": [1, 2]}"#),
        wrong.clone(),
        wrong.clone(),
        wrong,
        say("plain"),
    ])
    .build()
    .await
    .unwrap();
    assert_eq!(
        agent.ask::<City>("Which city?").await.unwrap(),
        City { name: "Lima".into(), people: 9 }
    );
    assert!(transcript(agent.session()).contains("does not fit: people: invalid type"));
    assert_eq!(
        agent.session().state().header().model.output_schema.as_ref().unwrap()["required"],
        json!(["name", "people"])
    );
    assert_eq!(agent.ask::<Vec<u8>>("Which numbers?").await.unwrap(), [1, 2]);
    assert!(matches!(agent.ask::<City>("Again?").await, Err(AskError::Invalid { .. })));
    agent.run("And in words?").await.unwrap();
    assert_eq!(agent.session().state().header().model.output_schema, None);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn handles_cross_threads_and_callers_take_turns() {
    let agent = Agent::builder().model(EchoModel::new()).build().await.unwrap();
    let mut events = agent.events();
    let asked = (0..20)
        .map(|count| (count, agent.clone()))
        .map(|(count, agent)| tokio::spawn(async move { agent.run(format!("{count}")).await }));
    for (count, answer) in futures_util::future::join_all(asked).await.into_iter().enumerate() {
        assert_eq!(answer.unwrap().unwrap().text(), format!("echo: {count}"));
    }
    agent.close().await;
    assert!(matches!(agent.run("more").await, Err(AgentError::Closed)));
    let mut deltas = 0;
    while let Some(event) = events.recv().await {
        deltas += usize::from(matches!(event.unwrap(), AgentEvent::Delta(Delta::Text(_))));
    }
    assert_eq!(deltas, 20);
}

#[tokio::test]
async fn mistakes_in_the_builder_are_errors() {
    for (builder, words) in [
        (scripted([]).session("../x"), "not a session id"),
        (scripted([]).ask_before("refnud"), "refnud"),
        (scripted([]).plugin(minidsh::tools_fs::FileTools), "FileSystem"),
        (Agent::builder().provider("opnai", "m"), "opnai"),
    ] {
        let error = builder.build().await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn spans_nest_with_genai_names_and_have_no_content_unless_asked() {
    // With only one subscriber, `tracing` takes the word of whichever thread reaches a span first.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    for asked in [false, true] {
        let written = Shared::default();
        let (writer, closing) = (written.clone(), tracing_subscriber::fmt::format::FmtSpan::CLOSE);
        let _guard = tracing::subscriber::set_default(
            tracing_subscriber::fmt()
                .with_span_events(closing)
                .with_writer(move || writer.clone())
                .finish(),
        );
        let agent = scripted([call("look", json!({"at": "private"})), say("done")])
            .tool(counted("look").0)
            .build()
            .await
            .unwrap();
        if asked {
            agent.context().provide(Arc::new(minidsh::llm_api::TraceContent));
        }
        agent.run("private").await.unwrap();
        let text = String::from_utf8(written.0.lock().unwrap().clone()).unwrap();
        for part in [
            "invoke_agent{gen_ai.operation.name",
            "}:step{step=2}:chat{",
            "}:step{step=1}:execute_tool{",
            "gen_ai.usage.input_tokens=0",
        ] {
            assert!(text.contains(part), "{part} is not in:\n{text}");
        }
        assert_eq!(text.contains("private"), asked);
    }
}

/// Each example marks the lines that count.
#[test]
fn the_short_programs_are_short() {
    for (example, marks, most) in [
        ("hello", 0, 8),
        ("tools", 0, 5),
        ("tools", 1, 8),
        ("middleware", 0, 6),
        ("approval", 0, 15),
        ("replay", 0, 3),
    ] {
        let source =
            std::fs::read_to_string(format!("../crates/minidsh/examples/{example}.rs")).unwrap();
        let marked =
            source.split("// begin\n").nth(marks + 1).unwrap().split("// end\n").next().unwrap();
        let lines = marked
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("//"))
            .count();
        assert!((1..=most).contains(&lines), "{example} has {lines} lines");
    }
}

#[tokio::test]
async fn a_tool_takes_a_struct_or_nothing() {
    let now = tool("now", "", async |(): ()| Ok("noon"));
    let agent = scripted([call("now", json!({})), say("done")]).tool(now).build().await.unwrap();
    agent.run("go").await.unwrap();
    assert!(transcript(agent.session()).contains("tool: noon"));

    let double = tool("double", "", async |count: u32| Ok(2 * count));
    let refused = scripted([]).tool(double).build().await.unwrap_err();
    assert!(format!("{refused:?}").ends_with("must be an object: use a struct with named fields"));
}

#[tokio::test]
async fn an_agent_with_no_model_says_so() {
    let failed = Agent::builder().build().await.unwrap().run("go").await.unwrap_err();
    assert!(failed.to_string().contains("has no model"), "{failed}");
}

#[tokio::test(start_paused = true)]
async fn a_transcript_shows_a_call_that_was_cut_off() {
    let hang = tool("hang", "", async |(): ()| std::future::pending::<Result<(), _>>().await);
    let agent = scripted([call("hang", json!({}))]).tool(hang).build().await.unwrap();
    tokio::time::timeout(std::time::Duration::from_secs(1), agent.run("go")).await.unwrap_err();
    assert_eq!(transcript(agent.session()), "user: go\nstarted, with no result: hang {}\n");
}
