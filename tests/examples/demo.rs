//! `cargo xtask demo`: the real stack on a scripted model, with no key and no network.

use minidsh::prelude::*;
use minidsh::{
    fs::MemoryFs, metrics::Metrics, permission::DenyIf, session_api::State, tools_fs::FileTools,
};
use minidsh_testkit::{ScriptedModel, call, calls, json, say};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    println!("== One function that knows only `Model`\n");
    let (rows, recorded) = minidsh_tests::two_models::table().await?;
    println!("model | content | stop | input, output tokens\n{}", rows.join("\n"));
    println!("The scripted model recorded {recorded} calls.");

    println!("\n== An agent: two reads in parallel, then a call that is refused\n");
    let model = ScriptedModel::new([
        calls([
            ("read_file", json!({"path": "plan.txt"})),
            ("read_file", json!({"path": "budget.txt"})),
        ]),
        call("write_file", json!({"path": "budget.txt", "content": "unlimited"})),
        say("The plan costs 120 and the budget is 100, which I may not change."),
    ]);
    let metrics = Metrics::new();
    let agent = Agent::builder()
        .model(model)
        .plugin(MemoryFs::new().with_file("plan.txt", "costs 120").with_file("budget.txt", "100"))
        .plugin(FileTools)
        .plugin(DenyIf::new(|call| call.name() == "write_file"))
        .plugin(metrics.clone())
        // Memory answers at once, so a pause lets the log show the two reads overlap.
        .around(ExecuteTool, |call, next| async move {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            next.run(call).await
        })
        .build()
        .await?;
    println!("{}", agent.run("Does the plan fit the budget?").await?);

    println!("\n== Metrics\n");
    for (name, tally) in metrics.models().into_iter().chain(metrics.tools()) {
        println!("{name:<11} {} calls, {} failed, {:.1?}", tally.calls, tally.failed, tally.time);
    }

    println!("\n== The log, beside the messages derived from it\n");
    let (records, state) = (agent.session().records().await?, agent.session().state());
    for record in &records {
        println!(
            "{}",
            format!("{:>3} {:<38} {}", record.seq, label(&record.event), derived(&state, record))
                .trim_end()
        );
    }
    Ok(())
}

fn label(event: &Event) -> String {
    match event {
        Event::ToolCalled(call) => format!("tool/call {} {}", call.id, call.name),
        Event::ToolStart(start) => format!("tool/start {}", start.id),
        Event::ToolResult(result) => format!("tool/result {} {}", result.id, result.outcome),
        other => other.kind().into(),
    }
}

/// The message that this record became, if any.
fn derived(state: &State, record: &Record) -> String {
    let mut entries = state.surface().messages().iter().zip(state.surface().places().iter());
    let found = entries.find(|(message, place)| match &record.event {
        Event::ToolResult(result) => message.tool_call_id.as_ref() == Some(&result.id),
        _ => place.seq == record.seq && message.tool_call_id.is_none(),
    });
    found.map_or(String::new(), |(message, _)| {
        let calls =
            String::from_iter(message.tool_calls.iter().map(|call| format!("[{}]", call.name)));
        format!("│ {:?}: {}{calls}", message.role, message.content.trim_end().replace('\t', " "))
    })
}
