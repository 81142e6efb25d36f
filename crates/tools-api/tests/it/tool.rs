use minidsh_tools_api::context::Scope;
use minidsh_tools_api::message::{Release, ToolSpec};
use minidsh_tools_api::{
    BoxError, Call, CallDescription, Effect, ExecutionMode, Footprint, Intent, Tool, ToolOutput,
    ToolsContext, async_trait, tool,
};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

/// Implements only what it must.
struct Bare;

#[async_trait]
impl Tool for Bare {
    fn spec(&self) -> Arc<ToolSpec> {
        Arc::new(ToolSpec::new("bare", "", json!({})))
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok(""))
    }
}

/// Also says what it would do.
struct Intends(Intent);

#[async_trait]
impl Tool for Intends {
    fn spec(&self) -> Arc<ToolSpec> {
        Bare.spec()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        Bare.call(call).await
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(self.0.clone())
    }
}

#[tokio::test]
async fn every_default_is_the_cautious_one() {
    let call = Call::new(&Scope::new(), "1", "bare", json!({"path": "a"}));
    assert_eq!(Bare.execution_mode(), ExecutionMode::Exclusive);
    assert_eq!(Bare.effect(), Effect::Once);
    assert_eq!(Bare.timeout(), None);
    assert_eq!(Bare.intent(&call).await.unwrap(), Intent::Other);
    assert_eq!(Bare.preview(&call).await, None);
    assert_eq!(Bare.describe(call.args()), CallDescription::guess(call.args()));
}

#[tokio::test]
async fn the_default_footprint_is_the_path_in_the_intent() {
    let call = Call::new(&Scope::new(), "1", "bare", json!({}));
    for (intent, footprint) in [
        (Intent::Read("a".into()), Footprint::new().reads("a")),
        (Intent::Write("a".into()), Footprint::new().writes("a")),
        (Intent::Command("ls".into()), Footprint::new()),
    ] {
        assert_eq!(Intends(intent.clone()).footprint(&call).await, footprint, "{intent:?}");
    }
}

#[test]
fn a_tool_takes_the_place_of_another_of_its_name() {
    let ctx = Scope::new();
    ctx.add_tool(Bare);
    ctx.add_tool(tool("bare", "The second", async |()| Ok(())));
    assert_eq!(ctx.named::<dyn Tool>("bare").unwrap().spec().description, "The second");
}

/// Keeps no default.
struct Particular;

#[async_trait]
impl Tool for Particular {
    fn spec(&self) -> Arc<ToolSpec> {
        Bare.spec()
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok("ran"))
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_secs(7))
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Command("ls".into()))
    }

    async fn footprint(&self, _: &Call) -> Footprint {
        Footprint::new().reads("a")
    }

    fn describe(&self, _: &Value) -> CallDescription {
        CallDescription::guess(&json!({"path": "a"}))
    }

    async fn preview(&self, _: &Call) -> Option<String> {
        Some("a diff".into())
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
    }
}

/// What each method of the tool gives.
async fn answers(tool: impl Tool) -> Vec<String> {
    let call = Call::new(&Scope::new(), "1", "bare", json!({}));
    vec![
        format!("{:?}", tool.spec()),
        format!("{:?}", tool.execution_mode()),
        format!("{:?}", tool.effect()),
        format!("{:?}", tool.timeout()),
        format!("{:?}", tool.intent(&call).await),
        format!("{:?}", tool.footprint(&call).await),
        format!("{:?}", tool.describe(call.args())),
        format!("{:?}", tool.preview(&call).await),
        format!("{:?}", tool.built_in_since()),
        format!("{:?}", tool.call(call).await),
    ]
}

#[tokio::test]
async fn a_boxed_or_shared_tool_answers_as_the_tool_itself() {
    let boxed: Box<dyn Tool> = Box::new(Particular);
    let shared: Arc<dyn Tool> = Arc::new(Particular);
    let expected = answers(Particular).await;
    assert_eq!(answers(boxed).await, expected);
    assert_eq!(answers(shared).await, expected);
}

// This must compile: a user may have made a box of their own tool a tool.
#[async_trait]
impl Tool for Box<Bare> {
    fn spec(&self) -> Arc<ToolSpec> {
        Bare.spec()
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        Bare.call(call).await
    }
}
