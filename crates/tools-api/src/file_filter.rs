//! Which of the files that a search comes across it may show.

use crate::{Call, Guard, Intent, Verdict};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The guards of one search. [`Call::file_filter`] gives it.
pub struct FileFilter<'a> {
    call: &'a Call,
    guards: Vec<SearchGuard>,
}

struct SearchGuard {
    guard: Arc<dyn Guard>,
    /// It asks about the search as a whole, so a person has approved that.
    was_answered: bool,
}

impl Call {
    /// For a running call that reads many files at or below the resolved path `start`.
    ///
    /// ```
    /// use minidsh_tools_api::{Call, ToolsContext, Verdict, context::Scope, serde_json::json};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let ctx = Scope::new();
    /// let call = Call::new(&ctx, "1", "search", json!({}));
    /// assert!(call.file_filter("/project".as_ref()).await.admits("/project/a".as_ref()).await);
    ///
    /// ctx.add_guard(|_: &Call| Verdict::Deny("closed for the night".into()));
    /// assert!(!call.file_filter("/project".as_ref()).await.admits("/project/a".as_ref()).await);
    /// # }
    /// ```
    pub async fn file_filter(&self, start: &Path) -> FileFilter<'_> {
        let whole_search = Intent::Read(start.to_owned());
        let mut guards = Vec::new();
        for guard in self.context().all::<dyn Guard>() {
            let guard = guard.for_search(self).await.unwrap_or(guard);
            let was_answered = matches!(guard.check(self, &whole_search).await, Verdict::Ask(_));
            guards.push(SearchGuard { guard, was_answered });
        }
        FileFilter { call: self, guards }
    }
}

impl FileFilter<'_> {
    /// Whether `file` may be read. It may not if a guard denies it, or would have a person asked
    /// about this file though not about the search: no one can be asked in the middle of a call.
    pub async fn admits(&self, file: &Path) -> bool {
        // A scope that has ended has lost its guards, perhaps before they were fetched.
        if self.call.context().has_ended() {
            return false;
        }
        let intent = Intent::Read(file.to_owned());
        for SearchGuard { guard, was_answered } in &self.guards {
            match guard.check(self.call, &intent).await {
                Verdict::Allow => {}
                Verdict::Ask(_) if *was_answered => {}
                Verdict::Ask(_) | Verdict::Deny(_) => return false,
            }
        }
        true
    }
}

impl fmt::Debug for FileFilter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileFilter").field("call", self.call).finish_non_exhaustive()
    }
}
