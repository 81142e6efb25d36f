//! An agent with file tools, a guard and metrics, and the log that it leaves.

use crate::layout::{self, Table};
use minidsh::fs::MemoryFs;
use minidsh::metrics::Metrics;
use minidsh::permission::DenyIf;
use minidsh::prelude::*;
use minidsh::session_api::Surface;
use minidsh::tools_fs::FileTools;
use minidsh_testkit::{ScriptedModel, call, calls, json, say};
use std::time::Duration;

const QUESTION: &str = "Does the plan fit the budget?";

pub(crate) struct Run {
    agent: Agent,
    metrics: Metrics,
}

pub(crate) async fn run() -> Result<Run, BoxError> {
    let model = ScriptedModel::new([
        calls([
            ("read_file", json!({"path": "plan.txt"})),
            ("read_file", json!({"path": "budget.txt"})),
        ]),
        call("write_file", json!({"path": "budget.txt", "content": "unlimited"})),
        say("No: it costs 120, and I may not raise the 100."),
    ]);
    let files = MemoryFs::new().with_file("plan.txt", "costs 120").with_file("budget.txt", "100");
    let metrics = Metrics::new();
    let agent = Agent::builder()
        .model(model)
        .plugin(files)
        .plugin(FileTools)
        .plugin(DenyIf::new(|call| call.name() == "write_file"))
        .plugin(metrics.clone())
        // Memory answers at once, so a pause lets the log show the two reads overlap.
        .around(ExecuteTool, |call, next| async move {
            tokio::time::sleep(Duration::from_millis(10)).await;
            next.run(call).await
        })
        .build()
        .await?;

    let answer = agent.run(QUESTION).await?;
    layout::text(&format!("> {QUESTION}\n{answer}"));
    Ok(Run { agent, metrics })
}

impl Run {
    pub(crate) fn show_metrics(&self) {
        let mut table = Table::new(["model or tool", "calls", "failed", "time"]);
        for (name, tally) in self.metrics.models().into_iter().chain(self.metrics.tools()) {
            let time = format!("{:.1} ms", tally.time.as_secs_f64() * 1000.0);
            table.add([name, tally.calls.to_string(), tally.failed.to_string(), time]);
        }
        table.print();
    }

    pub(crate) async fn show_log(&self) -> Result<(), BoxError> {
        let session = self.agent.session();
        let state = session.state();
        let mut table = Table::new(["seq", "record", "about", "the message that it became"]);
        for record in session.records().await? {
            let message = derived_message(state.surface(), &record);
            table.add([
                format!("{:>3}", record.seq),
                record.event.kind().into(),
                subject(&record.event),
                message.map(show_message).unwrap_or_default(),
            ]);
        }
        table.print();
        Ok(())
    }
}

fn subject(event: &Event) -> String {
    match event {
        Event::ToolCalled(called) => format!("{} {}", called.id, called.name),
        Event::ToolStart(start) => start.id.clone(),
        Event::ToolResult(result) => format!("{} {}", result.id, result.outcome),
        _ => String::new(),
    }
}

fn derived_message<'a>(surface: &'a Surface, record: &Record) -> Option<&'a Message> {
    for (message, place) in surface.messages().iter().zip(surface.places().iter()) {
        // A result's place is that of its call, so it is found by the call's id instead.
        let is_from_record = match &record.event {
            Event::ToolResult(result) => message.tool_call_id.as_ref() == Some(&result.id),
            _ => place.seq == record.seq && message.tool_call_id.is_none(),
        };
        if is_from_record {
            return Some(message);
        }
    }
    None
}

fn show_message(message: &Message) -> String {
    let role = format!("{:?}", message.role).to_lowercase();
    let mut words: Vec<String> = message.content.split_whitespace().map(String::from).collect();
    for call in &message.tool_calls {
        words.push(format!("[{}]", call.name));
    }
    format!("{role}: {}", words.join(" "))
}
