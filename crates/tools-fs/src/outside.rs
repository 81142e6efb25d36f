//! Reading outside the workspace, with a person's approval.

use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict};
use std::fmt;
use std::sync::Arc;

/// The plugin that lets `read_file`, `glob` and `grep` reach what the context's file system refuses,
/// such as a dependency's source. A person is asked each time, and other guards still judge the path.
#[derive(Clone)]
pub struct OutsideReads(pub(crate) Arc<dyn FileSystem>);

impl OutsideReads {
    /// The reason that the person is given.
    pub const REASON: &'static str = "it is outside the workspace";

    /// Reads through `wider`, which has the same workspace and more roots.
    pub fn new(wider: impl FileSystem) -> Self {
        OutsideReads(Arc::new(wider))
    }
}

impl Plugin for OutsideReads {
    fn mount(self, ctx: &Context) {
        ctx.add_guard(AskOutside);
        ctx.provide(Arc::new(self));
    }
}

impl fmt::Debug for OutsideReads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutsideReads").finish_non_exhaustive()
    }
}

struct AskOutside;

#[async_trait]
impl Guard for AskOutside {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        let Intent::Read(path) = intent else { return Verdict::Allow };
        if let Some(verdict) = call.recorded_verdict(&[OutsideReads::REASON]) {
            return verdict;
        }
        match call.context().fs() {
            Ok(fs) if fs.resolve(path).await.is_ok() => Verdict::Allow,
            _ => Verdict::Ask(OutsideReads::REASON.into()),
        }
    }

    fn is_built_in(&self) -> bool {
        true
    }

    /// "Always" would cover every file on the machine.
    async fn asks_each_time(&self, call: &Call, intent: &Intent) -> bool {
        self.check(call, intent).await != Verdict::Allow
    }
}
