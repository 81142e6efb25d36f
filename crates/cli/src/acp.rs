//! `minidsh acp`: the coding agent, served to an editor.

use minidsh::BoxError;
use minidsh::agent_api::front_end::SlashCommand;
use minidsh::agent_api::{Agent, async_trait};
use minidsh::session_api::{SessionError, SessionId};
use minidsh_acp::{AuthRequired, ListedSession, Open, Service, SessionList};
use minidsh_coding::{Coding, CodingError, Opening, RecentSession};
use std::io;
use std::path::Path;

/// An editor has its own ways to do these.
const LEFT_TO_THE_EDITOR: [&str; 2] = ["new", "sessions"];

pub(crate) async fn serve(coding: Coding) -> io::Result<()> {
    let opening = coding.clone();
    let checking = coding.clone();
    let service = Service::new(move |request| open(opening.clone(), request))
        .with_sessions(Stored(coding))
        .with_sign_in("--setup", move || Ok(checking.reread().check_model()?));
    match service.serve().await {
        // The editor has left, which is how serving ends.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

async fn open(mut coding: Coding, request: Open) -> Result<Agent, BoxError> {
    // The user may have signed in since the settings were read.
    if coding.check_model().is_err() {
        coding = coding.reread();
    }
    let opening = match request.session {
        Some(id) => Opening::session(id).must_exist(),
        None => Opening::default(),
    };
    let opening = opening.attended().with_workspace(request.workspace).with_servers(request.mcp);
    let agent = match coding.open(opening).await {
        Ok(agent) => agent,
        Err(missing @ (CodingError::NoModel { .. } | CodingError::NoKey(_))) => {
            return Err(AuthRequired::new(missing.to_string()).into());
        }
        // The editor is shown one message, which therefore includes the causes.
        Err(error) => return Err(format!("{:#}", anyhow::Error::from(error)).into()),
    };
    for name in LEFT_TO_THE_EDITOR {
        agent.context().mask::<SlashCommand>(name);
    }
    Ok(agent.into())
}

struct Stored(Coding);

#[async_trait]
impl SessionList for Stored {
    async fn list(
        &self,
        workspace: Option<&Path>,
        skipped: usize,
        count: usize,
    ) -> Result<Vec<ListedSession>, BoxError> {
        // Logs name a workspace with its links resolved.
        let resolved = workspace.and_then(|folder| folder.canonicalize().ok());
        let sessions =
            self.0.recent_sessions(resolved.as_deref().or(workspace), skipped, count).await?;
        let listed = |session: RecentSession| {
            let folder = workspace.map_or(session.workspace, Path::to_owned);
            ListedSession::new(session.id, folder, session.prompt, session.modified)
        };
        Ok(sessions.into_iter().map(listed).collect())
    }

    async fn delete(&self, id: &SessionId) -> Result<(), BoxError> {
        match self.0.delete_session(id).await {
            Ok(()) | Err(CodingError::Session(SessionError::NotFound(_))) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
