//! Commands that run on in the background.
//!
//! The log says which jobs were started, and whose ends the model knows. What they print, and
//! whether they run, is known only to the agent that started them. A job that the log has and that
//! agent has not was ended with an earlier one.

mod command;
mod ledger;
mod tools;

use crate::capture::Capture;
use crate::timer::sleep_while_awake;
use crate::tool::Launch;
use ledger::Ledger;
use minidsh_agent_api::{AgentError, tell_news};
use minidsh_context::{Context, Scope};
use minidsh_tools_api::session_api::{Event, SessionContext, SessionId, UserMessage};
use minidsh_tools_api::{BoxError, Call, ToolOutput, ToolsContext};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::Instant;

const MAX_RUNNING: usize = 16;

/// The name under which the log has the messages about jobs.
const SOURCE: &str = "jobs";

const LOST: &str = "was ended when minidsh last stopped, and has not been started again";

/// A job's session and number.
type JobKey = (SessionId, u64);

/// The jobs of the agents that are open.
#[derive(Clone, Default)]
pub(crate) struct Jobs(Arc<Mutex<HashMap<JobKey, Arc<Job>>>>);

struct Job {
    line: String,
    began: Instant,
    progress: watch::Sender<Progress>,
    /// Dropping it ends the command, and all that the command has left running.
    scope: Mutex<Option<Scope>>,
}

struct Progress {
    unread: Capture,
    has_unread: bool,
    /// Such as `has ended with exit status 0`.
    end: Option<String>,
}

impl Job {
    fn is_running(&self) -> bool {
        self.progress.borrow().end.is_none()
    }

    /// Ends the command and its processes, and waits for that.
    async fn stop(&self) {
        self.progress.send_modify(|progress| _ = progress.end.get_or_insert("was stopped".into()));
        let scope = lock(&self.scope).take();
        if let Some(scope) = scope {
            scope.dispose().await;
        }
    }
}

impl Jobs {
    pub(crate) fn mount(&self, ctx: &Context) {
        ctx.add_tool(tools::JobOutput(self.clone()));
        ctx.add_tool(tools::JobStop(self.clone()));
        command::mount(self, ctx);
        let jobs = self.clone();
        let is_own = |event: &Event| matches!(event, Event::UserMessage(message) if message.source == SOURCE);
        tell_news(ctx, is_own, move |agent| jobs.clone().untold_ends(agent));
    }

    pub(crate) async fn start(
        &self,
        call: &Call,
        launch: Launch,
        unread: Capture,
        timeout_seconds: Option<u64>,
    ) -> Result<ToolOutput, BoxError> {
        let session = call.session().ok_or("A job needs a session.")?;
        let open = session.project(Ledger::open_jobs).await?;
        let running = open.keys().filter(|number| self.end_of(session.id(), **number).is_none());
        if running.count() >= MAX_RUNNING {
            return Err(format!(
                "Not run: {MAX_RUNNING} jobs are running. Stop one with job_stop."
            )
            .into());
        }
        let number = session.project(Ledger::count).await? + 1;
        ledger::note_start(call, number, &launch.line).await?;

        let scope = call.context().child();
        let job = Arc::new(Job {
            line: launch.line.clone(),
            began: Instant::now(),
            progress: watch::Sender::new(Progress { unread, has_unread: false, end: None }),
            scope: Mutex::default(),
        });
        scope.spawn(run(launch, scope.context().clone(), job.progress.clone(), timeout_seconds));
        *lock(&job.scope) = Some(scope);

        let key = (session.id().clone(), number);
        lock(&self.0).insert(key.clone(), job);
        let jobs = self.clone();
        call.context().defer(move || {
            let job = lock(&jobs.0).remove(&key);
            drop(job);
        });
        Ok(ToolOutput::ok(format!(
            "Started job {number}. Read it with job_output, and end it with job_stop."
        )))
    }

    fn get(&self, session: &SessionId, number: u64) -> Option<Arc<Job>> {
        lock(&self.0).get(&(session.clone(), number)).cloned()
    }

    /// The jobs that the open agent of `session` has started, by number.
    fn of(&self, session: &SessionId) -> BTreeMap<u64, Arc<Job>> {
        let jobs = lock(&self.0);
        let own = jobs.iter().filter(|((owner, _), _)| owner == session);
        own.map(|((_, number), job)| (*number, job.clone())).collect()
    }

    /// How a job that the log has came to its end, if it has.
    fn end_of(&self, session: &SessionId, number: u64) -> Option<String> {
        match self.get(session, number) {
            Some(job) => job.progress.borrow().end.clone(),
            None => Some(LOST.into()),
        }
    }

    async fn untold_ends(self, agent: Context) -> Result<Vec<Event>, AgentError> {
        let session = agent.session()?;
        let mut events = Vec::new();
        let mut sentences = Vec::new();
        for (number, command) in session.project(Ledger::open_jobs).await? {
            if let Some(end) = self.end_of(session.id(), number) {
                sentences.push(format!("Job {number} ({command}) {end}."));
                events.push(ledger::end(number));
            }
        }
        if !sentences.is_empty() {
            events.push(UserMessage::new(sentences.join("\n"), SOURCE).into());
        }
        Ok(events)
    }
}

async fn run(
    launch: Launch,
    ctx: Context,
    progress: watch::Sender<Progress>,
    timeout_seconds: Option<u64>,
) {
    let mut sink = |bytes: &[u8]| {
        progress.send_modify(|progress| {
            progress.unread.add(bytes);
            progress.has_unread = true;
        });
    };
    let limit = timeout_seconds.unwrap_or_default();
    let end = tokio::select! {
        ran = launch.run(&ctx, &mut sink) => match ran {
            Ok(exit) => format!("has ended with exit status {}", exit.code),
            Err(error) => format!("did not run: {error}"),
        },
        () = sleep_while_awake(Duration::from_secs(limit)), if timeout_seconds.is_some() => {
            format!("timed out after {limit} s (timeout_s), and was killed")
        }
    };
    progress.send_modify(|progress| _ = progress.end.get_or_insert(end));
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Jobs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jobs").finish_non_exhaustive()
    }
}
