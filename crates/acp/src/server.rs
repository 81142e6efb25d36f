//! The protocol's methods, and the sessions that are open.
//!
//! No message is read while a handler runs. So a handler does only what is quick, and spawns a task
//! for whatever takes time.

use crate::editor::{Connection, Editor};
use crate::errors::{failed, invalid};
use crate::open::Open;
use crate::prompt;
use crate::session::Session;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse,
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, LoadSessionResponse,
    McpCapabilities, NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest,
    PromptResponse, SessionCapabilities, SessionCloseCapabilities, SessionId,
};
use agent_client_protocol::{
    self as acp, BoxFuture, ConnectTo, on_receive_notification, on_receive_request,
};
use minidsh_agent_api::Agent;
use minidsh_tools_api::BoxError;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The user's function that opens an agent.
pub(crate) type Opener =
    Box<dyn Fn(Open) -> BoxFuture<'static, Result<Agent, BoxError>> + Send + Sync>;

/// Serves one editor until it goes, and then closes its sessions.
pub(crate) async fn run(
    transport: impl ConnectTo<acp::Agent> + 'static,
    opener: Opener,
) -> io::Result<()> {
    let server = Arc::new(Server { opener, sessions: Mutex::default() });
    let served = acp::Agent
        .v1()
        .on_receive_request(
            async |_: InitializeRequest, responder, _| responder.respond(introduction()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_new(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_load(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_prompt(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_close(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notification, _| server.on_cancel(notification),
            on_receive_notification!(),
        )
        .connect_to(transport)
        .await;

    server.close_all().await;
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

struct Server {
    opener: Opener,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
}

impl Server {
    fn on_new(
        self: &Arc<Self>,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let open = Open::from_request(None, request.cwd, request.mcp_servers)?;
        let opening = self.clone().open_session(open, connection.clone());
        connection.spawn(async move {
            let opened = opening.await;
            responder.respond_with_result(opened.map(NewSessionResponse::new))
        })
    }

    fn on_load(
        self: &Arc<Self>,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let open = Open::from_request(Some(&request.session_id), request.cwd, request.mcp_servers)?;
        let opening = self.clone().open_session(open, connection.clone());
        connection.spawn(async move {
            let opened = opening.await;
            responder.respond_with_result(opened.map(|_| LoadSessionResponse::new()))
        })
    }

    fn on_prompt(
        &self,
        request: PromptRequest,
        responder: Responder<PromptResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let session = self.find(&request.session_id)?;
        let input = prompt::to_input(request.prompt)?;
        let withdrawal = responder.cancellation();
        let reservation = session.reserve()?;
        connection.spawn(async move {
            let stop_reason = reservation.run(input, withdrawal).await;
            responder.respond_with_result(stop_reason.map(PromptResponse::new))
        })
    }

    fn on_close(
        &self,
        request: CloseSessionRequest,
        responder: Responder<CloseSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let session = self.find(&request.session_id)?;
        self.sessions().remove(&request.session_id);
        connection.spawn(async move {
            session.close().await;
            responder.respond(CloseSessionResponse::new())
        })
    }

    fn on_cancel(&self, notification: CancelNotification) -> acp::Result<()> {
        let session = self.find(&notification.session_id)?;
        session.cancel();
        Ok(())
    }

    async fn open_session(
        self: Arc<Self>,
        open: Open,
        connection: Connection,
    ) -> acp::Result<SessionId> {
        // A log has one writer, so a session that is loaded again is closed first.
        if let Some(id) = &open.session {
            let earlier = self.sessions().remove(&SessionId::new(id.as_str()));
            if let Some(earlier) = earlier {
                earlier.close().await;
            }
        }
        let workspace = open.workspace.clone();
        let agent = (self.opener)(open).await.map_err(failed)?;
        let id = SessionId::new(agent.session().id().as_str());
        let editor = Editor::new(connection, id.clone());
        let session = Session::attach(agent, editor, workspace).await?;
        self.sessions().insert(id.clone(), Arc::new(session));
        Ok(id)
    }

    async fn close_all(&self) {
        let sessions = std::mem::take(&mut *self.sessions());
        for session in sessions.into_values() {
            session.close().await;
        }
    }

    fn find(&self, id: &SessionId) -> acp::Result<Arc<Session>> {
        match self.sessions().get(id) {
            Some(session) => Ok(session.clone()),
            None => Err(invalid(format!("session {:?} is not open; load it first", id.0))),
        }
    }

    fn sessions(&self) -> MutexGuard<'_, HashMap<SessionId, Arc<Session>>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
