//! What one session sends to the editor.

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, PermissionOption, RequestPermissionOutcome, RequestPermissionRequest, SessionId,
    SessionNotification, SessionUpdate, ToolCallUpdate, ToolCallUpdateFields,
};
use agent_client_protocol::{Client, Result};

/// The connection that all of an editor's sessions share. The protocol calls the editor the client.
pub(crate) type Connection = ConnectionTo<Client>;

/// The editor, as one session addresses it.
#[derive(Clone)]
pub(crate) struct Editor {
    connection: Connection,
    session: SessionId,
}

impl Editor {
    pub(crate) fn new(connection: Connection, session: SessionId) -> Self {
        Editor { connection, session }
    }

    /// Appends `text` to the agent's reply.
    pub(crate) fn say(&self, text: &str) {
        if !text.is_empty() {
            self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
        }
    }

    /// Appends `text` to the agent's thoughts, which editors show apart from the reply.
    pub(crate) fn think(&self, text: &str) {
        if !text.is_empty() {
            self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
        }
    }

    pub(crate) fn update_call(&self, id: String, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    pub(crate) fn send(&self, update: SessionUpdate) {
        let notification = SessionNotification::new(self.session.clone(), update);
        // It fails only when the editor has gone, which ends the server.
        _ = self.connection.send_notification(notification);
    }

    /// Asks the user to pick one of `options` for `call`, and waits for the answer.
    pub(crate) async fn request_permission(
        &self,
        call: ToolCallUpdate,
        options: Vec<PermissionOption>,
    ) -> Result<RequestPermissionOutcome> {
        let request = RequestPermissionRequest::new(self.session.clone(), call, options);
        let response = self.connection.send_request(request).block_task().await?;
        Ok(response.outcome)
    }
}
