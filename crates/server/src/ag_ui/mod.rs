//! AG-UI 1.0, the protocol by which front ends such as CopilotKit talk to an agent.
//!
//! A *thread* is a session. A *run* is one request: it brings new messages, or answers to the
//! *interrupts* that the run before ended with, and streams events until the session rests.

mod input;
mod interrupt;
mod message;
mod thread;

use crate::error::ApiError;
use crate::extract::Body;
use crate::server::Access;
use crate::stream::{self, Gone, Sink};
use axum::response::{Response, sse};
use futures_util::TryStreamExt;
use input::{Ignored, Plan, RunInput};
use minidsh_host::session_api::EndReason;
use minidsh_host::{HostError, InputStatus, Update, Updates};
use serde_json::{Value, json};
use thread::Thread;
use tokio_util::task::AbortOnDropHandle;

const PROTOCOL_VERSION: &str = "1.0";

/// A client sends the whole conversation with each run.
const MAX_BODY_BYTES: usize = 16 << 20;

/// Run the agent, by AG-UI 1.0.
#[utoipa::path(post, path = "/ag-ui", operation_id = "ag_ui", request_body = RunInput, responses(
    (status = OK, description = "The run's events.", content_type = "text/event-stream"),
    (status = "default", description = "Why the run did not start.", body = ApiError),
))]
pub(crate) async fn run(
    access: Access,
    Body(input): Body<RunInput, MAX_BODY_BYTES>,
) -> Result<Response, ApiError> {
    let place = access.server.streams.take("open streams")?;
    let session = input.thread_id.as_str();
    let seq_before = match access.host.summary(session).await {
        Ok(summary) => summary.seq,
        Err(HostError::NotFound(_)) => 0,
        Err(error) => return Err(error.into()),
    };
    let Plan { commands, mut ignored } = input.plan(&access, seq_before > 0).await?;
    let mut last_command = None;
    for command in commands {
        let id = command.id().to_owned();
        match access.send(session, command).await {
            Ok(()) => last_command = Some(id),
            Err(error) if last_command.is_none() => return Err(error.into()),
            // An earlier command has taken effect, so the run has begun.
            Err(error) => {
                let why = ApiError::from(error).message;
                ignored.push(Ignored::new("command", format!("an answer or a message: {why}")));
            }
        }
    }

    let thread = Thread::new(input.message_ids());
    let run = Run {
        access: access.clone(),
        session: session.to_owned(),
        id: input.run_id,
        seq_before,
        last_command,
        thread,
    };
    Ok(stream::respond(&access.server, place, |sink| run.write(sink, ignored)))
}

struct Run {
    access: Access,
    session: String,
    id: String,
    /// The log's end before this run's commands. It is 0 for a thread that did not exist.
    seq_before: u64,
    last_command: Option<String>,
    thread: Thread,
}

enum Failure {
    Host(HostError),
    Reader(Gone),
}

impl Run {
    async fn write(mut self, sink: Sink, ignored: Vec<Ignored>) -> Result<(), Gone> {
        let mut started = self.event("RUN_STARTED");
        started["protocolVersion"] = json!(PROTOCOL_VERSION);
        send(&sink, [started]).await?;
        if !ignored.is_empty() {
            let value = json!({"items": ignored});
            send(&sink, [json!({"type": "CUSTOM", "name": "minidsh.ignored", "value": value})])
                .await?;
        }

        let last_event = match self.follow(&sink).await {
            Ok(event) => event,
            Err(Failure::Host(error)) => {
                let ApiError { code, message, .. } = error.into();
                run_error(code, message)
            }
            Err(Failure::Reader(gone)) => return Err(gone),
        };
        send(&sink, self.thread.close()).await?;
        send(&sink, [last_event]).await
    }

    /// Streams what happens until the session rests, and returns the event that ends the run.
    async fn follow(&mut self, sink: &Sink) -> Result<Value, Failure> {
        // A client that only looks at a thread does not create it.
        if self.seq_before == 0 && self.last_command.is_none() {
            return Ok(self.finished(json!({"type": "success"})));
        }
        let access = self.access.clone();
        let session = self.session.clone();
        let mut updates = access.host.follow(&session, 1).await?;
        while self.thread.seq() < self.seq_before {
            self.thread.recall(next(&access, &mut updates).await?);
        }

        let queued_earlier = self.thread.last_queued();
        // A run with nothing new to say joins whatever the session is doing.
        let subject = self.last_command.clone().or(self.thread.last_input());
        let mut status = self.follow_until_settled(sink, &mut updates, subject).await?;
        // A message that came while a turn waited gets its own turn once that one has ended.
        if queued_earlier.is_some()
            && matches!(status, InputStatus::Done { .. })
            && self.thread.last_input() == queued_earlier
        {
            status = self.follow_until_settled(sink, &mut updates, queued_earlier).await?;
        }
        self.ending(status).await
    }

    /// Streams what happens until the command `subject` has its outcome.
    async fn follow_until_settled(
        &mut self,
        sink: &Sink,
        updates: &mut Updates,
        subject: Option<String>,
    ) -> Result<InputStatus, Failure> {
        let access = self.access.clone();
        let session = self.session.clone();
        // In a task of its own, or it would keep its permit to read while this waits for a slow reader.
        let mut settled =
            AbortOnDropHandle::new(tokio::spawn(settle(access.clone(), session, subject)));
        let (status, last_seq) = loop {
            tokio::select! {
                settled = &mut settled => break settled.map_err(|panic| HostError::Backend(panic.into()))??,
                update = next(&access, updates) => send(sink, self.thread.follow(update?)).await?,
            }
        };
        while self.thread.seq() < last_seq {
            let update = next(&access, updates).await?;
            send(sink, self.thread.follow(update)).await?;
        }
        Ok(status)
    }

    async fn ending(&self, status: InputStatus) -> Result<Value, Failure> {
        let outcome = match status {
            InputStatus::Failed { error } => return Ok(run_error("error", error)),
            InputStatus::Queued | InputStatus::Stopped { reason: EndReason::Interrupted, .. } => {
                "cancelled"
            }
            InputStatus::Stopped { reason, .. } if reason != EndReason::Refused => {
                return Ok(run_error(reason, format!("the turn ended unfinished: {reason}")));
            }
            _ => "success",
        };
        // Whichever turn waits, it is the thread's.
        let awaited = self.access.host.awaited(&self.session).await?;
        if awaited.is_empty() {
            return Ok(self.finished(json!({"type": outcome})));
        }
        let interrupts = interrupt::describe_all(&awaited);
        Ok(self.finished(json!({"type": "interrupt", "interrupts": interrupts})))
    }

    fn finished(&self, outcome: Value) -> Value {
        let mut event = self.event("RUN_FINISHED");
        event["outcome"] = outcome;
        event
    }

    fn event(&self, kind: &str) -> Value {
        json!({"type": kind, "threadId": self.session, "runId": self.id})
    }
}

/// Waits for the outcome of `command`, and gives it with the log's end at that time.
async fn settle(
    access: Access,
    session: String,
    command: Option<String>,
) -> Result<(InputStatus, u64), HostError> {
    let status = match command {
        Some(id) => access.wait_for(&session, &id).await?,
        None => InputStatus::Idle,
    };
    Ok((status, access.host.summary(&session).await?.seq))
}

fn run_error(code: impl ToString, message: impl ToString) -> Value {
    json!({"type": "RUN_ERROR", "code": code.to_string(), "message": message.to_string()})
}

async fn next(access: &Access, updates: &mut Updates) -> Result<Update, HostError> {
    access.server.while_open(updates.try_next()).await?.ok_or(HostError::ShuttingDown)
}

async fn send(sink: &Sink, events: impl IntoIterator<Item = Value>) -> Result<(), Gone> {
    for event in events {
        sink.send(sse::Event::default(), event).await?;
    }
    Ok(())
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Failure::Host(error)
    }
}

impl From<Gone> for Failure {
    fn from(gone: Gone) -> Self {
        Failure::Reader(gone)
    }
}
