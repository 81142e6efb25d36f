//! A session reads only its own saved outputs, and no log or checkpoint. Those may be of any project.

use crate::home::Home;
use async_trait::async_trait;
use minidsh::session_api::{Session, SessionId};
use minidsh::tools_api::{Call, Guard, Intent, Verdict};
use std::path::{Path, PathBuf};

/// Knows whose outputs an agent and its subagents may read, and guards the file tools by that.
#[derive(Clone)]
pub(crate) struct OwnOutputs {
    /// Resolved, as far as it exists. It has a folder for each session.
    folder: PathBuf,
    /// The folders of logs, checkpoints and tokens, resolved likewise. The home may lie in the workspace.
    unreadable: [PathBuf; 3],
    /// The sessions that this one was forked from. Its conversation names their outputs.
    origins: Vec<SessionId>,
}

impl OwnOutputs {
    pub(crate) fn new(home: &Home, origins: Vec<SessionId>) -> Self {
        let unreadable = [home.sessions(), home.checkpoints_folder(), home.tokens()].map(resolve);
        OwnOutputs { folder: resolve(home.outputs()), unreadable, origins }
    }

    /// The folders of `session`, of its parent, which may have passed it a path, and of its origins.
    pub(crate) fn folders_of(&self, session: &dyn Session) -> Vec<PathBuf> {
        let state = session.state();
        let mut ids = vec![session.id().as_str()];
        if let Some(start) = state.start() {
            ids.extend(start.parent.as_deref());
            ids.extend(start.forked_from.as_deref());
        }
        ids.extend(self.origins.iter().map(SessionId::as_str));
        ids.into_iter().map(|id| self.folder.join(id)).collect()
    }

    fn may_read(&self, session: &dyn Session, path: &Path) -> bool {
        if self.folders_of(session).iter().any(|folder| path.starts_with(folder)) {
            return true;
        }
        // A subagent's answer may name its output, and its id begins with its parent's `uid`.
        let owner = path.strip_prefix(&self.folder).ok().and_then(|inside| inside.iter().next());
        match (owner, session.state().start()) {
            (Some(owner), Some(start)) => {
                owner.to_string_lossy().starts_with(&format!("{}-", start.uid))
            }
            _ => false,
        }
    }
}

#[async_trait]
impl Guard for OwnOutputs {
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict {
        let Intent::Read(path) = intent else { return Verdict::Allow };
        if self.unreadable.iter().any(|folder| path.starts_with(folder)) {
            return Verdict::Deny("that is where minidsh keeps other sessions and tokens".into());
        }
        // The folder itself may be searched, which finds the session's own files.
        if path.starts_with(&self.folder)
            && *path != self.folder
            && let Some(session) = call.session()
            && !self.may_read(&**session, path)
        {
            return Verdict::Deny("that is another session's output".into());
        }
        Verdict::Allow
    }

    fn is_built_in(&self) -> bool {
        true
    }
}

/// `folder` with its links resolved, as far as it exists.
fn resolve(folder: PathBuf) -> PathBuf {
    let from = |existing: &Path| {
        Some(existing.canonicalize().ok()?.join(folder.strip_prefix(existing).ok()?))
    };
    folder.ancestors().find_map(from).unwrap_or(folder)
}
