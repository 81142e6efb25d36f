//! Stage 3: what the guards make of a sealed call.

use crate::seal::Sealed;
use minidsh_tools_api::{ToolOutput, Verdict};

/// The reason to ask a person, if a guard gives one. The error is the output that refuses the call.
pub(crate) async fn ask(Sealed { tool, call }: &Sealed) -> Result<Option<String>, ToolOutput> {
    let intent = tool.intent(call).await.map_err(|error| ToolOutput::error(error.to_string()))?;
    match call.verdict(&intent).await {
        Verdict::Deny(reason) => Err(ToolOutput::denied(reason)),
        Verdict::Ask(reason) => Ok(Some(reason)),
        _ => Ok(None),
    }
}
