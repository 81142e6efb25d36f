//! The protocol's methods, and the sessions that are open.

use crate::requests::{self, failed, invalid};
use crate::{Open, session::Session};
use acp::{on_receive_notification, on_receive_request};
use agent_client_protocol::v1::{ConnectionTo, schema::*};
use agent_client_protocol::{self as acp, BoxFuture, Client, ConnectTo, schema::ProtocolVersion};
use minidsh_agent_api::Agent;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{collections::HashMap, io};

pub(crate) type Editor = ConnectionTo<Client>;
type Opened = Result<Agent, Box<dyn std::error::Error + Send + Sync>>;
type Opener = Box<dyn Fn(Open) -> BoxFuture<'static, Opened> + Send + Sync>;

struct Server {
    open: Opener,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
}

pub(crate) async fn run(
    transport: impl ConnectTo<acp::Agent> + 'static,
    open: Opener,
) -> io::Result<()> {
    let server = Arc::new(Server { open, sessions: Mutex::default() });
    // No message is read while a handler runs, so each one spawns whatever takes time.
    let served = acp::Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, reply, _| reply.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |new: NewSessionRequest, reply, editor: Editor| {
                let opening = server
                    .clone()
                    .open(editor.clone(), requests::open(None, new.cwd, new.mcp_servers));
                editor.spawn(async {
                    reply.respond_with_result(opening.await.map(NewSessionResponse::new))
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |load: LoadSessionRequest, reply, editor: Editor| {
                let asked = requests::open(Some(&load.session_id), load.cwd, load.mcp_servers);
                let opening = server.clone().open(editor.clone(), asked);
                editor.spawn(async {
                    reply.respond_with_result(opening.await.map(|_| LoadSessionResponse::new()))
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |prompt: PromptRequest, reply, editor: Editor| {
                let turn = server
                    .find(&prompt.session_id)?
                    .prompt(requests::input(prompt.prompt)?, reply.cancellation())?;
                editor
                    .spawn(async { reply.respond_with_result(turn.await.map(PromptResponse::new)) })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |close: CloseSessionRequest, reply, editor: Editor| {
                let session = server.find(&close.session_id)?;
                server.sessions().remove(&close.session_id);
                editor.spawn(async move {
                    session.close().await;
                    reply.respond(CloseSessionResponse::new())
                })
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: CancelNotification, _| {
                server.find(&cancel.session_id).map(|session| session.cancel())
            },
            on_receive_notification!(),
        )
        .connect_to(transport)
        .await;
    let sessions = std::mem::take(&mut *server.sessions());
    for session in sessions.into_values() {
        session.close().await;
    }
    served
        .map_err(|error| io::Error::other(format!("the connection to the editor failed: {error}")))
}

fn introduction() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(SessionCapabilities::new().close(SessionCloseCapabilities::new()));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("minidsh", env!("CARGO_PKG_VERSION")))
}

impl Server {
    async fn open(
        self: Arc<Self>,
        editor: Editor,
        asked: acp::Result<Open>,
    ) -> acp::Result<SessionId> {
        let asked = asked?;
        // A log has one writer, so a session that is loaded again is closed first.
        let earlier = asked
            .session
            .as_ref()
            .and_then(|id| self.sessions().remove(&SessionId::new(id.as_str())));
        if let Some(earlier) = earlier {
            earlier.close().await;
        }
        let workspace = asked.workspace.clone();
        let agent = (self.open)(asked).await.map_err(failed)?;
        let id = SessionId::new(agent.session().id().as_str());
        let session = Session::attach(agent, editor, workspace).await?;
        self.sessions().insert(id.clone(), Arc::new(session));
        Ok(id)
    }

    fn find(&self, id: &SessionId) -> acp::Result<Arc<Session>> {
        let missing = || invalid(format!("session {:?} is not open; load it first", id.0));
        self.sessions().get(id).cloned().ok_or_else(missing)
    }

    fn sessions(&self) -> MutexGuard<'_, HashMap<SessionId, Arc<Session>>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
