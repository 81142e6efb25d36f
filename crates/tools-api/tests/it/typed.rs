use minidsh_tools_api::context::Scope;
use minidsh_tools_api::{
    BoxError, Call, Effect, ExecutionMode, FnTool, Footprint, Tool, schema_of, tool, tool_with,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    value: Value,
}

fn echo() -> FnTool {
    tool("echo", "Echoes", async |Echo { value }| Ok(value))
}

fn call(args: Value) -> Call {
    Call::new(&Scope::new(), "call_7", "any", args)
}

async fn text_of(tool: &FnTool, args: Value) -> Result<String, BoxError> {
    let output = tool.call(call(args)).await?;
    Ok(output.text)
}

#[tokio::test]
async fn the_model_sees_a_string_as_it_is_and_the_rest_as_json() {
    for (value, text) in
        [(json!("a \"b\""), "a \"b\""), (json!(null), "Done."), (json!({"a": [1]}), r#"{"a":[1]}"#)]
    {
        assert_eq!(text_of(&echo(), json!({"value": value})).await.unwrap(), text, "{value}");
    }
}

#[tokio::test]
async fn arguments_that_do_not_fit_are_an_error() {
    let error = text_of(&echo(), json!({})).await.unwrap_err();
    assert_eq!(error.to_string(), "invalid arguments: missing field `value`");
}

#[tokio::test]
async fn a_tool_without_arguments_asks_for_an_empty_object_and_takes_any() {
    let ping = tool("ping", "", async |()| Ok("pong"));
    assert_eq!(ping.spec().parameters, json!({"type": "object", "properties": {}}));
    assert_eq!(text_of(&ping, json!({"stray": 1})).await.unwrap(), "pong");
}

#[tokio::test]
async fn a_tool_with_state_gets_the_state_and_the_call() {
    let greet =
        tool_with("hello", "greet", "", async |word, (), call| Ok(format!("{word} {}", call.id())));
    assert_eq!(text_of(&greet, json!({})).await.unwrap(), "hello call_7");
}

#[test]
fn a_schema_has_no_title_and_no_references() {
    #[derive(JsonSchema)]
    struct Inner {}
    #[derive(JsonSchema)]
    struct Outer {
        _inner: Inner,
    }
    let expected = json!({
        "type": "object",
        "properties": {"_inner": {"type": "object"}},
        "required": ["_inner"],
    });
    assert_eq!(schema_of::<Outer>(), expected);
    assert_eq!(schema_of::<Inner>(), json!({"type": "object", "properties": {}}));
}

#[test]
fn a_tool_runs_alone_and_once_until_told_otherwise() {
    let touches_nothing = |_: &Call| Footprint::new();
    for (case, tool, mode, effect) in [
        ("plain", echo(), ExecutionMode::Exclusive, Effect::Once),
        ("read only", echo().read_only(), ExecutionMode::Parallel, Effect::Read),
        ("effect", echo().with_effect(Effect::Read), ExecutionMode::Exclusive, Effect::Read),
        (
            "footprint",
            echo().with_footprint(touches_nothing),
            ExecutionMode::Parallel,
            Effect::Once,
        ),
    ] {
        assert_eq!(tool.execution_mode(), mode, "{case}");
        assert_eq!(tool.effect(), effect, "{case}");
    }
}

#[tokio::test]
async fn a_footprint_and_a_timeout_are_passed_on() {
    let tool = echo()
        .with_footprint(|call| Footprint::new().writes(call.id()))
        .with_timeout(Duration::from_secs(5));
    assert_eq!(tool.footprint(&call(json!({}))).await, Footprint::new().writes("call_7"));
    assert_eq!(tool.timeout(), Some(Duration::from_secs(5)));
}
