//! The protocol's methods, and the sessions that are open.
//!
//! No message is read while a handler runs. So a handler does only what is quick, and spawns a task
//! for whatever takes time.

use crate::editor::{Connection, Editor};
use crate::errors::{failed, invalid, not_opened};
use crate::open::Open;
use crate::service::{Service, SessionList};
use crate::session::{History, Session};
use crate::{commands, controls, listing, prompt, sign_in};
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse,
    DeleteSessionRequest, DeleteSessionResponse, Implementation, InitializeRequest,
    InitializeResponse, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest,
    LoadSessionResponse, McpCapabilities, NewSessionRequest, NewSessionResponse,
    PromptCapabilities, PromptRequest, PromptResponse, ResumeSessionRequest, ResumeSessionResponse,
    SessionCapabilities, SessionCloseCapabilities, SessionDeleteCapabilities, SessionId,
    SessionListCapabilities, SessionResumeCapabilities, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, SetSessionModeResponse,
};
use agent_client_protocol::{
    self as acp, ConnectTo, JsonRpcResponse, on_receive_notification, on_receive_request,
};
use minidsh_agent_api::Agent;
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Zed drops what is said of a session before it has taken in the response that names it.
const TIME_TO_TAKE_IN: Duration = Duration::from_millis(100);

/// Serves one editor until it goes, and then closes its sessions.
pub(crate) async fn run(
    transport: impl ConnectTo<acp::Agent> + 'static,
    service: Service,
) -> io::Result<()> {
    let server = Arc::new(Server { service, sessions: Mutex::default() });
    let served = acp::Agent
        .v1()
        .on_receive_request(
            async |request, responder, _| responder.respond(server.introduction(&request)),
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
        .on_receive_request(
            async |request, responder, _| {
                responder.respond_with_result(sign_in::authenticate(
                    server.service.sign_in.as_ref(),
                    &request,
                ))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_resume(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_list(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| server.on_delete(request, responder, connection),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| {
                server.on_set_option(request, responder, connection)
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request, responder, connection| {
                server.on_set_mode(request, responder, connection)
            },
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

struct Server {
    service: Service,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
}

impl Server {
    fn introduction(&self, request: &InitializeRequest) -> InitializeResponse {
        let mut sessions = SessionCapabilities::new()
            .close(SessionCloseCapabilities::new())
            .resume(SessionResumeCapabilities::new());
        if self.service.sessions.is_some() {
            sessions = sessions
                .list(SessionListCapabilities::new())
                .delete(SessionDeleteCapabilities::new());
        }
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let sign_in = self.service.sign_in.as_ref();
        let methods =
            sign_in.map(|sign_in| sign_in::methods(sign_in, &request.client_capabilities));
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(methods.unwrap_or_default())
            .agent_info(Implementation::new("minidsh", env!("CARGO_PKG_VERSION")))
    }

    fn on_new(
        self: &Arc<Self>,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let open = Open::from_request(None, request.cwd, request.mcp_servers)?;
        self.open_and_respond(open, History::Replayed, responder, connection, |agent| {
            NewSessionResponse::new(agent.session().id().to_string())
                .config_options(controls::config_options(agent))
                .modes(controls::modes(agent))
        })
    }

    fn on_load(
        self: &Arc<Self>,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let open = Open::from_request(Some(&request.session_id), request.cwd, request.mcp_servers)?;
        self.open_and_respond(open, History::Replayed, responder, connection, |agent| {
            LoadSessionResponse::new()
                .config_options(controls::config_options(agent))
                .modes(controls::modes(agent))
        })
    }

    fn on_resume(
        self: &Arc<Self>,
        request: ResumeSessionRequest,
        responder: Responder<ResumeSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let open = Open::from_request(Some(&request.session_id), request.cwd, request.mcp_servers)?;
        self.open_and_respond(open, History::Skipped, responder, connection, |agent| {
            ResumeSessionResponse::new()
                .config_options(controls::config_options(agent))
                .modes(controls::modes(agent))
        })
    }

    fn on_list(
        self: &Arc<Self>,
        request: ListSessionsRequest,
        responder: Responder<ListSessionsResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let server = self.clone();
        let listing = async move { listing::page(server.stored_sessions()?, request).await };
        connection.spawn(async move { responder.respond_with_result(listing.await) })
    }

    fn on_delete(
        self: &Arc<Self>,
        request: DeleteSessionRequest,
        responder: Responder<DeleteSessionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let server = self.clone();
        let deleting = async move {
            let stored = server.stored_sessions()?;
            let id = request.session_id.0.parse().map_err(invalid)?;
            server.close_if_open(&request.session_id).await;
            stored.delete(&id).await.map_err(failed)?;
            Ok(DeleteSessionResponse::new())
        };
        connection.spawn(async move { responder.respond_with_result(deleting.await) })
    }

    fn on_set_option(
        &self,
        request: SetSessionConfigOptionRequest,
        responder: Responder<SetSessionConfigOptionResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let agent = self.find(&request.session_id)?.agent.clone();
        let setting = async move {
            let value = request.value.as_value_id().map(|value| &*value.0);
            controls::set_option(&agent, &request.config_id.0, value).await?;
            Ok(SetSessionConfigOptionResponse::new(
                controls::config_options(&agent).unwrap_or_default(),
            ))
        };
        connection.spawn(async move { responder.respond_with_result(setting.await) })
    }

    fn on_set_mode(
        &self,
        request: SetSessionModeRequest,
        responder: Responder<SetSessionModeResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let agent = self.find(&request.session_id)?.agent.clone();
        connection.spawn(async move {
            let set = controls::set_mode(&agent, &request.mode_id.0).await;
            responder.respond_with_result(set.map(|()| SetSessionModeResponse::new()))
        })
    }

    fn on_prompt(
        &self,
        request: PromptRequest,
        responder: Responder<PromptResponse>,
        connection: Connection,
    ) -> acp::Result<()> {
        let session = self.find(&request.session_id)?;
        let prompt = prompt::to_blocks(request.prompt)?;
        let withdrawal = responder.cancellation();
        let reservation = session.reserve()?;
        connection.spawn(async move {
            let stop_reason = reservation.run(prompt, withdrawal).await;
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

    fn open_and_respond<R: JsonRpcResponse>(
        self: &Arc<Self>,
        open: Open,
        history: History,
        responder: Responder<R>,
        connection: Connection,
        response: fn(&Agent) -> R,
    ) -> acp::Result<()> {
        let opening = self.clone().open_session(open, history, connection.clone());
        connection.spawn(async move {
            let session = match opening.await {
                Ok(session) => session,
                Err(error) => return responder.respond_with_result(Err(error)),
            };
            responder.respond(response(&session.agent))?;
            tokio::time::sleep(TIME_TO_TAKE_IN).await;
            commands::announce(&session.agent, &session.editor);
            Ok(())
        })
    }

    async fn open_session(
        self: Arc<Self>,
        open: Open,
        history: History,
        connection: Connection,
    ) -> acp::Result<Arc<Session>> {
        // A log has one writer, so a session that is loaded again is closed first.
        if let Some(id) = &open.session {
            self.close_if_open(&SessionId::new(id.as_str())).await;
        }
        let workspace = open.workspace.clone();
        let agent = (self.service.opener)(open).await.map_err(not_opened)?;
        let id = SessionId::new(agent.session().id().as_str());
        let editor = Editor::new(connection, id.clone());
        let session = Arc::new(Session::attach(agent, editor, workspace, history).await?);
        self.sessions().insert(id, session.clone());
        Ok(session)
    }

    async fn close_if_open(&self, id: &SessionId) {
        let open = self.sessions().remove(id);
        if let Some(session) = open {
            session.close().await;
        }
    }

    fn stored_sessions(&self) -> acp::Result<&dyn SessionList> {
        self.service
            .sessions
            .as_deref()
            .ok_or_else(|| invalid("this agent keeps no list of sessions"))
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
