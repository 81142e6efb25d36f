//! Sending commands, and waiting for sessions to come to rest.

use crate::wire::{Rest, Start, workflow_id};
use crate::{Command, FleetError, error::in_words, workflow::SessionWorkflow};
use minidsh_session_api::SessionId;
use std::{error::Error, fmt, time::Duration};
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_client::{ClientOptions, ConnectionOptions, WorkflowHandle, WorkflowStartOptions};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use temporalio_common::envconfig::load_client_config_profile;

/// A connection to Temporal, and a task queue there. Clones share the connection.
#[derive(Clone)]
pub struct Client {
    pub(crate) sdk: temporalio_client::Client,
    pub(crate) task_queue: String,
    address: String,
    takeover: Duration,
}

impl Client {
    /// Connects to `HOST:PORT`. The namespace, TLS and an API key are set as for Temporal's own
    /// tools: by `TEMPORAL_NAMESPACE`, `TEMPORAL_TLS` and the like, or in `temporal.toml`.
    pub async fn connect(address: &str) -> Result<Client, FleetError> {
        let connect = async || -> Result<_, Box<dyn Error + Send + Sync>> {
            let mut profile =
                load_client_config_profile(Default::default(), None).map_err(|e| e.to_string())?;
            profile.address = Some(address.into());
            let options = ClientOptions::new(profile.namespace.as_deref().unwrap_or("default"));
            let options = options.build();
            let mut connection = ConnectionOptions::try_from(profile).map_err(|e| e.to_string())?;
            connection.connect_timeout = Some(Duration::from_secs(10));
            Ok(temporalio_client::Client::connect(connection, options).await?)
        };
        let failed = |e: Box<dyn Error + Send + Sync>| {
            FleetError::temporal(format!("connect to Temporal at {address}"), &*e)
        };
        let (sdk, takeover) = (connect().await.map_err(failed)?, Duration::from_secs(30));
        Ok(Client { sdk, task_queue: "minidsh".into(), address: address.into(), takeover })
    }

    /// Sets the task queue, `minidsh` by default. All its workers must be able to run all its sessions.
    #[must_use]
    pub fn with_task_queue(self, name: impl Into<String>) -> Self {
        Client { task_queue: name.into(), ..self }
    }

    /// Sets how long a worker may be silent before its session goes to another: from a second to an
    /// hour, and 30 seconds by default. It holds for work that this client starts.
    #[must_use]
    pub fn with_takeover(self, after: Duration) -> Self {
        Client { takeover: after.clamp(Duration::from_secs(1), Duration::from_secs(3600)), ..self }
    }

    /// Sends a command. On return Temporal has stored it, whether or not any worker is running.
    ///
    /// After an error it is safe to send the same command again.
    pub async fn send(&self, session: &SessionId, command: Command) -> Result<Ticket, FleetError> {
        command.check()?;
        let start = Start {
            session: session.to_string(),
            takeover_ms: self.takeover.as_millis() as u64,
            inbox: Vec::new(),
            refused: Vec::new(),
        };
        let options = WorkflowStartOptions::new(&self.task_queue, workflow_id(session))
            .task_timeout(self.takeover.min(Duration::from_secs(10)));
        let (id, run, signal) =
            (command.id().into(), SessionWorkflow::run, SessionWorkflow::command);
        let command = RawValue::from_value(&command, &PayloadConverter::default());
        let sent =
            self.sdk.signal_with_start_workflow(run, start, signal, command, options.build());
        let failed =
            |e| FleetError::temporal(format!("send to session \"{session}\" on {self}"), &e);
        let workflow = sent.await.map_err(failed)?;
        Ok(Ticket { workflow, client: self.clone(), session: session.clone(), command: id })
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task queue {:?} of Temporal at {}", self.task_queue, self.address)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

type Run = <SessionWorkflow as temporalio_sdk::workflows::WorkflowImplementation>::Run;

/// A command that was sent. Dropping this changes nothing.
pub struct Ticket {
    workflow: WorkflowHandle<temporalio_client::Client, Run>,
    client: Client,
    session: SessionId,
    command: String,
}

impl Ticket {
    /// Waits until the session has dealt with this command, and any others, and is at rest.
    ///
    /// Gives [`FleetError::Refused`] if the command is among the last 100 that it refused.
    pub async fn wait(&self) -> Result<Rest, FleetError> {
        let stopped = |cause| FleetError::Stopped { session: self.session.to_string(), cause };
        let finish = self.workflow.get_result(Default::default()).await.map_err(|e| match e {
            WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_) => {
                FleetError::temporal(
                    format!("wait for \"{}\" on {}", self.session, self.client),
                    &e,
                )
            }
            ended => stopped(in_words(&ended)),
        })?;
        match finish.refused.into_iter().find(|refusal| refusal.id == self.command) {
            Some(refusal) => Err(FleetError::Refused(refusal.why)),
            None => Ok(finish.rest),
        }
    }

    /// Why the session is not being advanced just now, if Temporal knows: no worker has taken it, or
    /// the last attempt failed.
    pub async fn holdup(&self) -> Option<String> {
        let latest = self.client.sdk.get_workflow_handle::<Run>(workflow_id(&self.session));
        let described = latest.describe(Default::default()).await.ok()?;
        let (raw, unclaimed) = (described.raw(), format!("no free worker on {}", self.client));
        let Some(activity) = raw.pending_activities.first() else {
            return raw
                .pending_workflow_task
                .filter(|t| t.started_time.is_none())
                .map(|_| unclaimed);
        };
        let failure = activity.last_failure.as_ref().map(|failure| failure.message.clone());
        activity.last_started_time.is_none().then(|| failure.unwrap_or(unclaimed))
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ticket").field(&self.session).field(&self.command).finish()
    }
}
