//! Two providers of the [`Scheduler`](tools_api::Scheduler) service, which decides which of a
//! reply's tool calls run at the same time.
//!
//! - [`ParallelScheduler`] runs calls together unless they conflict.
//! - [`OneByOne`] runs them in order, which is also what happens without any scheduler.
//!
//! The tool pipeline gives the scheduler each call as a [`Job`](tools_api::Job). A job is
//! *exclusive*, and runs alone, unless its tool says that it is *parallel*. A parallel job has a
//! [`Footprint`](tools_api::Footprint): the resources that it reads and writes. Two jobs *conflict*
//! if one is exclusive, or one writes what the other touches. Jobs that conflict run in the order
//! in which the model asked for them.
//!
//! ```
//! use minidsh_scheduler::ParallelScheduler;
//! use minidsh_scheduler::context::Scope;
//! use minidsh_scheduler::tools_api::{ExecutionMode, Footprint, Job, JobEnd, Scheduler, async_trait};
//! use std::time::Duration;
//!
//! /// Takes a second to write a file.
//! struct Write(&'static str);
//!
//! #[async_trait]
//! impl Job for Write {
//!     fn execution_mode(&self) -> ExecutionMode {
//!         ExecutionMode::Parallel
//!     }
//!
//!     async fn footprint(&self) -> Footprint {
//!         Footprint::new().writes(self.0)
//!     }
//!
//!     async fn run(&self) -> JobEnd {
//!         tokio::time::sleep(Duration::from_secs(1)).await;
//!         JobEnd::Done
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(ParallelScheduler::default())?;
//!
//! let began = tokio::time::Instant::now();
//! let scheduler = ctx.get::<dyn Scheduler>()?;
//! scheduler.run(&[&Write("a"), &Write("b"), &Write("c"), &Write("a")]).await;
//!
//! // Three ran together, and the second write of `a` after the first.
//! assert_eq!(began.elapsed().as_secs(), 2);
//! # Ok(()) }
//! ```
//!
//! The model sees the same results in the same order under either scheduler, as long as the
//! footprints are true. A scheduler cannot check that, and does not keep the calls of different
//! agents apart. Jobs share the caller's task, so one that blocks its thread holds up the rest.

mod one_by_one;
mod parallel;
#[cfg(test)]
mod tests;

pub use one_by_one::OneByOne;
pub use parallel::ParallelScheduler;

pub use minidsh_context as context;
pub use minidsh_tools_api as tools_api;
