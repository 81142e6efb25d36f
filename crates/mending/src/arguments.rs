//! The plugin that mends the arguments of a reply's calls.

use crate::{loose_json, schema};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::CallModel;
use minidsh_message::{ToolCall, ToolSpec};

/// The plugin that takes arguments which have one plain meaning, for any tool that has a schema.
///
/// | The model sent | The tool gets |
/// |---|---|
/// | a number, a boolean, an object or a list inside a string | that value |
/// | `null` for an argument that is optional | no such argument |
/// | an object where text is wanted | its JSON |
/// | all the arguments inside a string | those arguments |
/// | a raw line break or tab inside a string | that character |
///
/// A value that the schema allows as it is stays so. The call is mended before it is logged, so guards
/// and people judge what will run. Its record keeps the original in `mended_from`.
#[derive(Debug, Clone, Copy)]
pub struct MendArguments;

impl Plugin for MendArguments {
    fn mount(self, ctx: &Context) {
        ctx.around(CallModel, |request, next| async move {
            let header = request.header().clone();
            let mut reply = next.run(request).await?;
            for call in &mut reply.message.tool_calls {
                if let Some(tool) = header.tools.iter().find(|tool| tool.name == call.name)
                    && let Some(mended) = mend(call, tool)
                {
                    *call = mended;
                }
            }
            Ok(reply)
        });
    }
}

/// None if the call needs no mending, or is past it.
fn mend(call: &ToolCall, tool: &ToolSpec) -> Option<ToolCall> {
    let arguments = match &call.raw_arguments {
        Some(raw) => {
            let read = loose_json::object(raw)?;
            schema::fit(&read, &tool.parameters).unwrap_or(read)
        }
        None => schema::fit(&call.arguments, &tool.parameters)?,
    };
    let mut mended = ToolCall::new(&call.id, &call.name, arguments);
    // Arguments that nest too deeply still make a broken call.
    if mended.raw_arguments.is_some() {
        return None;
    }
    let original = call.raw_arguments.clone().unwrap_or_else(|| call.arguments.to_string());
    mended.mended_from = Some(original.into());
    Some(mended)
}
