//! Trying out a person's edit of a call before it is logged, so that they can correct it.

use crate::schema::Schemas;
use crate::seal::{self, Sealed};
use crate::{guards, offer};
use minidsh_tools_api::Call;

/// Takes `call`, whose arguments are a person's, through the stages before approval.
pub(crate) async fn check(schemas: &Schemas, call: Call) -> Result<(), String> {
    let Some(tool) = offer::tool_for(&call) else {
        return Err(offer::no_such_tool(&call).text);
    };
    // What a person approves is what runs, so it must need no translation.
    if let Some(translated) = tool.translate_args(call.args())? {
        return Err(format!("write it with the tool's own names: {translated}"));
    }
    // First and by itself, since the pipeline's own words for this are meant for the model.
    schemas.check(&tool.spec(), call.args())?;
    seal::check_edited_args(schemas, &*tool, &call).await.map_err(|refusal| refusal.text)?;
    // A guard that asks is no obstacle: the person is approving the call.
    guards::ask(&Sealed { tool, call }).await.map_err(|refusal| refusal.text)?;
    Ok(())
}
