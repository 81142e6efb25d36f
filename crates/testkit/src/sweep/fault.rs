//! What can go wrong in a run, besides a crash.

use async_trait::async_trait;
use minidsh::context::Context;
use minidsh::session_api::{
    Decide, EndReason, Projection, Record, Session, SessionError, SessionId, SessionSpec, Sessions,
    State, StoreStream, TurnCancel, USER,
};
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// The provider that the log names for a reply that a fault cut off, and the text of a failed request.
pub(super) const INJECTED: &str = "a fault of the sweep";

/// Each counts from 1, through the agent and its subagents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    RequestFails(usize),
    ReplyIsCutOff(usize),
    ToolFails(usize),
    ToolTimesOut(usize),
    CancelAfterAppend(usize),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::RequestFails(number) => write!(f, "request {number} failed"),
            Fault::ReplyIsCutOff(number) => write!(f, "the reply to request {number} was cut off"),
            Fault::ToolFails(number) => write!(f, "run {number} of a tool failed"),
            Fault::ToolTimesOut(number) => write!(f, "run {number} of a tool timed out"),
            Fault::CancelAfterAppend(number) => {
                write!(f, "the user cancelled after append {number}")
            }
        }
    }
}

/// How many of the things that a fault can strike a run has had.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) requests: Counter,
    pub(super) tool_runs: Counter,
    pub(super) appends: Counter,
}

#[derive(Default)]
pub(super) struct Counter(AtomicUsize);

impl Counter {
    /// Counts one more, and gives its number.
    pub(super) fn next(&self) -> usize {
        self.0.fetch_add(1, Ordering::SeqCst) + 1
    }

    fn numbers(&self) -> impl Iterator<Item = usize> {
        1..=self.0.load(Ordering::SeqCst)
    }
}

impl Counts {
    /// Every fault that could have struck this run.
    pub(super) fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for number in self.requests.numbers() {
            faults.extend([Fault::RequestFails(number), Fault::ReplyIsCutOff(number)]);
        }
        for number in self.tool_runs.numbers() {
            faults.extend([Fault::ToolFails(number), Fault::ToolTimesOut(number)]);
        }
        faults.extend(self.appends.numbers().map(Fault::CancelAfterAppend));
        faults
    }
}

/// Opens sessions that count their appends, and cancel the top agent's turn after the chosen one.
///
/// A cancel from a task of its own would come only where the loop happens to yield.
pub(super) struct CountedSessions {
    pub(super) inner: Arc<dyn Sessions>,
    pub(super) counts: Arc<Counts>,
    pub(super) fault: Option<Fault>,
    pub(super) top: Arc<OnceLock<Weak<dyn Session>>>,
}

#[async_trait]
impl Sessions for CountedSessions {
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let inner = self.inner.open(ctx, spec).await?;
        self.top.get_or_init(|| Arc::downgrade(&inner));
        let counts = self.counts.clone();
        Ok(Arc::new(CountedSession { inner, counts, fault: self.fault, top: self.top.clone() }))
    }
}

struct CountedSession {
    inner: Arc<dyn Session>,
    counts: Arc<Counts>,
    fault: Option<Fault>,
    top: Arc<OnceLock<Weak<dyn Session>>>,
}

#[async_trait]
impl Session for CountedSession {
    fn id(&self) -> &SessionId {
        self.inner.id()
    }

    fn state(&self) -> Arc<State> {
        self.inner.state()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        self.inner.commit(decide).await?;
        let number = self.counts.appends.next();
        if self.fault != Some(Fault::CancelAfterAppend(number)) {
            return Ok(());
        }
        let Some(top) = self.top.get().and_then(Weak::upgrade) else { return Ok(()) };
        let cancel_open_turn = |state: &State| match state.turn() {
            Some(_) => vec![TurnCancel::new(USER, EndReason::Interrupted).into()],
            None => Vec::new(),
        };
        top.append_with(cancel_open_turn).await
    }

    async fn sync(&self) -> Result<(), SessionError> {
        self.inner.sync().await
    }

    async fn close(&self) {
        self.inner.close().await;
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        self.inner.read(seq)
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        self.inner.follow(empty).await
    }
}
