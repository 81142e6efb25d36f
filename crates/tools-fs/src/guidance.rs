//! The option with which the file tools tell a model more.

use minidsh_context::{Context, Plugin};
use minidsh_message::Release;
use minidsh_session_api::replays_release_before;
use minidsh_tools_api::Call;
use std::sync::Arc;

/// The plugin with which the file tools spare a model steps.
///
/// - An edit's result shows the lines as they now are.
/// - A search says what it left out.
/// - A notebook is read as its cells.
/// - A change that cannot work fails before a person is asked to approve it.
#[derive(Debug, Clone, Copy)]
pub struct Guidance;

impl Plugin for Guidance {
    fn mount(self, ctx: &Context) {
        ctx.provide(Arc::new(self));
    }
}

pub(crate) fn is_wanted(call: &Call) -> bool {
    call.context().get::<Guidance>().is_ok()
        && !replays_release_before(call.context(), Release::SECOND)
}
