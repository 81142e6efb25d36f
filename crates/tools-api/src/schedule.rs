//! Which calls may run together. A scheduler knows nothing of sessions or models.

use async_trait::async_trait;
use std::path::PathBuf;

/// Whether a tool may run beside others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExecutionMode {
    /// Beside other parallel calls, unless their footprints conflict.
    Parallel,
    /// Alone.
    #[default]
    Exclusive,
}

/// The resources that a call reads and writes.
///
/// A resource is named like a path, and includes all below it: `accounts` includes `accounts/7`.
///
/// ```
/// use minidsh_tools_api::Footprint;
///
/// let audit = Footprint::new().reads("accounts");
/// assert!(audit.conflicts_with(&Footprint::new().writes("accounts/7")));
/// assert!(!audit.conflicts_with(&Footprint::new().reads("accounts/7")));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footprint(Vec<Access>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Access {
    resource: PathBuf,
    writes: bool,
}

impl Access {
    fn conflicts_with(&self, other: &Access) -> bool {
        if !self.writes && !other.writes {
            return false;
        }
        self.resource.starts_with(&other.resource) || other.resource.starts_with(&self.resource)
    }
}

impl Footprint {
    /// Touches nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also reads `resource`.
    #[must_use]
    pub fn reads(mut self, resource: impl Into<PathBuf>) -> Self {
        self.0.push(Access { resource: resource.into(), writes: false });
        self
    }

    /// Also writes `resource`.
    #[must_use]
    pub fn writes(mut self, resource: impl Into<PathBuf>) -> Self {
        self.0.push(Access { resource: resource.into(), writes: true });
        self
    }

    /// Whether one writes what the other touches.
    pub fn conflicts_with(&self, other: &Footprint) -> bool {
        self.0.iter().any(|ours| other.0.iter().any(|theirs| ours.conflicts_with(theirs)))
    }
}

/// How a [`Job`] left off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobEnd {
    /// It is over.
    Done,
    /// It waits, say for an approval. No later job that conflicts with it may run.
    Waiting,
}

/// A call, as a scheduler sees it. The pipeline makes one for each call of a step.
#[async_trait]
pub trait Job: Send + Sync {
    /// Whether it may run beside others.
    fn execution_mode(&self) -> ExecutionMode;

    /// What it touches. Ask only once every earlier exclusive job is done, since such a job may
    /// change what a path leads to.
    async fn footprint(&self) -> Footprint;

    /// Runs it. Call this at most once.
    async fn run(&self) -> JobEnd;
}

/// The service that runs a step's calls. Without one they run one by one.
///
/// `minidsh-testkit` has a suite that checks the contract of [`run`](Self::run). This is the
/// simplest scheduler that keeps it:
///
/// ```
/// use minidsh_tools_api::{Job, JobEnd, Scheduler, async_trait, context::Scope};
/// use std::sync::Arc;
///
/// struct InOrder;
///
/// #[async_trait]
/// impl Scheduler for InOrder {
///     async fn run(&self, jobs: &[&dyn Job]) {
///         for job in jobs {
///             // A later job may depend on the one that waits.
///             if job.run().await == JobEnd::Waiting {
///                 return;
///             }
///         }
///     }
/// }
///
/// let ctx = Scope::new();
/// ctx.provide::<dyn Scheduler>(Arc::new(InOrder));
/// ```
#[async_trait]
pub trait Scheduler: Send + Sync + 'static {
    /// Runs `jobs` with the same outcome as one by one, in order. It may leave a job out only if an
    /// earlier one is waiting, and must if the two conflict.
    async fn run(&self, jobs: &[&dyn Job]);
}
