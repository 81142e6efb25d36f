//! Sending commands, and waiting for sessions to come to rest.

use crate::command::Command;
use crate::error::{FleetError, with_root_cause};
use crate::rest::Rest;
use crate::wire::{Refusals, WorkflowInput, workflow_id};
use crate::workflow::SessionWorkflow;
use minidsh_session_api::SessionId;
use std::error::Error;
use std::fmt;
use std::time::Duration;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError};
use temporalio_client::{
    ClientOptions, ConnectionOptions, UntypedWorkflow, WorkflowHandle, WorkflowStartOptions,
};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_sdk::workflows::WorkflowImplementation;

const DEFAULT_TASK_QUEUE: &str = "minidsh";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const DEFAULT_TAKEOVER: Duration = Duration::from_secs(30);
const MIN_TAKEOVER: Duration = Duration::from_secs(1);
const MAX_TAKEOVER: Duration = Duration::from_secs(3600);

/// The longest that a dead worker may hold up the workflow's own code. It is Temporal's default.
const MAX_WORKFLOW_TASK_TIME: Duration = Duration::from_secs(10);

/// The SDK's name for the type of our workflow's handles.
type SessionRun = <SessionWorkflow as WorkflowImplementation>::Run;

/// A connection to Temporal, and a task queue there. Clones share the connection.
///
/// A *task queue* is Temporal's name for a group of workers. Needs the feature `sdk`.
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
    ///
    /// # Errors
    ///
    /// Gives [`FleetError::Temporal`] if those settings cannot be read, or if no connection is made
    /// within 10 seconds.
    pub async fn connect(address: &str) -> Result<Client, FleetError> {
        let sdk = connect_sdk(address).await.map_err(|error| {
            FleetError::temporal(format!("connect to Temporal at {address}"), &*error)
        })?;
        Ok(Client {
            sdk,
            task_queue: DEFAULT_TASK_QUEUE.into(),
            address: address.into(),
            takeover: DEFAULT_TAKEOVER,
        })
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
        Client { takeover: after.clamp(MIN_TAKEOVER, MAX_TAKEOVER), ..self }
    }

    /// Sends a command. On return Temporal has stored it, whether or not any worker is running.
    ///
    /// # Errors
    ///
    /// - [`FleetError::Refused`] if the command's id is not valid or its input is empty, and
    ///   [`FleetError::TooLarge`] if it is larger than [`Command::MAX_BYTES`]. It was not sent.
    /// - [`FleetError::Temporal`] if Temporal cannot be reached or turns it down. It may have been
    ///   stored all the same, and it is safe to send the same command again.
    pub async fn send(&self, session: &SessionId, command: Command) -> Result<Ticket, FleetError> {
        command.validate()?;
        let input = WorkflowInput {
            session: session.to_string(),
            takeover_ms: self.takeover_ms(),
            inbox: Vec::new(),
            refused: Refusals::default(),
        };
        let options = WorkflowStartOptions::new(&self.task_queue, workflow_id(session))
            .task_timeout(self.workflow_task_timeout())
            .build();
        let signal = RawValue::from_value(&command, &PayloadConverter::default());

        // One request starts the workflow, unless it is running, and signals it.
        let sending = self.sdk.signal_with_start_workflow(
            SessionWorkflow::run,
            input,
            SessionWorkflow::command,
            signal,
            options,
        );
        let workflow = sending.await.map_err(|error| {
            FleetError::temporal(format!("send to session \"{session}\" on {self}"), &error)
        })?;
        Ok(Ticket {
            workflow,
            client: self.clone(),
            session: session.clone(),
            command_id: command.id().into(),
        })
    }

    /// A ticket for a command that was sent earlier, on the session's latest workflow.
    pub(crate) fn ticket(&self, session: &SessionId, command_id: &str) -> Ticket {
        Ticket {
            workflow: self.sdk.get_workflow_handle(workflow_id(session)),
            client: self.clone(),
            session: session.clone(),
            command_id: command_id.into(),
        }
    }

    /// Ends a workflow, if it is running.
    pub(crate) async fn terminate(&self, workflow_id: String) -> Result<(), FleetError> {
        let workflow = self.sdk.get_workflow_handle::<UntypedWorkflow>(&workflow_id);
        match workflow.terminate(Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(FleetError::temporal(format!("end {workflow_id} on {self}"), &error)),
        }
    }

    pub(crate) fn takeover_ms(&self) -> u64 {
        self.takeover.as_millis() as u64
    }

    pub(crate) fn workflow_task_timeout(&self) -> Duration {
        self.takeover.min(MAX_WORKFLOW_TASK_TIME)
    }
}

async fn connect_sdk(
    address: &str,
) -> Result<temporalio_client::Client, Box<dyn Error + Send + Sync>> {
    let mut profile =
        load_client_config_profile(Default::default(), None).map_err(|error| error.to_string())?;
    profile.address = Some(address.into());

    let namespace = profile.namespace.as_deref().unwrap_or("default");
    let options = ClientOptions::new(namespace).build();
    let mut connection = ConnectionOptions::try_from(profile).map_err(|error| error.to_string())?;
    connection.connect_timeout = Some(CONNECT_TIMEOUT);

    let client = temporalio_client::Client::connect(connection, options).await?;
    Ok(client)
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task queue {:?} of Temporal at {}", self.task_queue, self.address)
    }
}

/// As [`Display`](fmt::Display), since the connection may hold an API key.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A way to follow a command that was sent. Dropping it changes nothing.
///
/// Needs the feature `sdk`.
pub struct Ticket {
    workflow: WorkflowHandle<temporalio_client::Client, SessionRun>,
    client: Client,
    session: SessionId,
    command_id: String,
}

impl Ticket {
    /// Waits until the session has dealt with this command, and any others, and is at rest.
    ///
    /// # Errors
    ///
    /// - [`FleetError::Refused`] if the command is among the last 100 that the session refused.
    /// - [`FleetError::Stopped`] if the workflow was cancelled or terminated, or failed because the
    ///   log is damaged or a plugin failed.
    /// - [`FleetError::Temporal`] if Temporal cannot be reached, or no longer has the workflow.
    pub async fn wait(&self) -> Result<Rest, FleetError> {
        let ended = self.workflow.get_result(Default::default()).await;
        let output = ended.map_err(|error| self.wait_error(&error))?;
        if let Some(why) = output.refused.reason_for(&self.command_id) {
            return Err(FleetError::Refused(why.into()));
        }
        Ok(output.rest)
    }

    /// Why the session is not being advanced just now, if Temporal knows: no worker has taken it, or
    /// the last attempt failed.
    pub async fn holdup(&self) -> Option<String> {
        // By id, since the workflow may have continued as new since the command was sent.
        let latest = self.client.sdk.get_workflow_handle::<SessionRun>(workflow_id(&self.session));
        let description = latest.describe(Default::default()).await.ok()?;
        let description = description.raw();
        let no_worker = format!("no free worker on {}", self.client);

        if let Some(activity) = description.pending_activities.first() {
            if activity.last_started_time.is_some() {
                return None;
            }
            return match &activity.last_failure {
                Some(failure) => Some(failure.message.clone()),
                None => Some(no_worker),
            };
        }

        // Before there is an activity, some worker has to run the workflow's own code.
        let task = description.pending_workflow_task?;
        if task.started_time.is_some() {
            return None;
        }
        Some(no_worker)
    }

    fn wait_error(&self, error: &WorkflowGetResultError) -> FleetError {
        match error {
            WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::NotFound(_) => {
                let doing = format!("wait for \"{}\" on {}", self.session, self.client);
                FleetError::temporal(doing, error)
            }
            _ => FleetError::Stopped {
                session: self.session.to_string(),
                cause: with_root_cause(error),
            },
        }
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ticket").field(&self.session).field(&self.command_id).finish()
    }
}
