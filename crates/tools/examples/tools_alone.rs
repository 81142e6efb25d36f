//! The tools crate alone: the pipeline, with no model and no session.
//!
//! Of minidsh it needs only `minidsh-tools`, with the feature `typed`.

use minidsh_tools::ToolPipeline;
use minidsh_tools::context::Scope;
use minidsh_tools::message::ToolCall;
use minidsh_tools::tools_api::{BoxError, Call, ToolsContext, Verdict, tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pay {
    cents: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let ctx = Scope::new();
    ctx.mount(ToolPipeline::default())?;
    ctx.add_tool(tool("pay", "Pays", async |Pay { cents }| Ok(format!("Paid {cents}."))));
    ctx.add_guard(|call: &Call| match call.args()["cents"].as_u64() {
        Some(1000..) => Verdict::Deny("that is too much".into()),
        _ => Verdict::Allow,
    });

    let calls = [
        ToolCall::parse("1", "pay", r#"{"cents": 5}"#),
        ToolCall::parse("2", "pay", r#"{"cents": 5000}"#),
        ToolCall::parse("3", "pay", "{}"),
    ];
    let outputs = ctx.tools()?.call(&ctx, &calls).await;
    for output in outputs {
        println!("{}: {}", output.outcome, output.text);
    }
    Ok(())
}
