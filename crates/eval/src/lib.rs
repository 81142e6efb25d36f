//! Scores an agent on many cases, several times each, and says whether a change made it better.
//!
//! A [`Case`] is a prompt and the scorers that its outcome must pass. A *trial* is one attempt at a
//! case. Each trial is an ordinary session log in a folder of its own, so a run that was killed or is
//! repeated pays for nothing twice, scorers can be changed and run again with no model, and a
//! failure's log can be replayed as a test.
//!
//! ```
//! use minidsh::{Agent, BoxError, llm::EchoModel};
//! use minidsh_eval::{Case, Eval};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! # let out = tempfile::tempdir()?;
//! let cases = [
//!     Case::new("greets", "Hello").answer_matching("Hello")?,
//!     Case::new("counts", "What is 2 + 2?").answer_matching("4")?,
//! ];
//! let eval = Eval::new(cases, out.path()).with_repeats(3);
//! let results = eval.run(async |_| Ok(Agent::builder().model(EchoModel::new()))).await?;
//!
//! assert_eq!((results.total().passed, results.total().failed), (3, 3));
//! println!("{results}");
//! # Ok(()) }
//! ```
//!
//! The model sees only a case's prompt. A judge sees the criterion, the prompt and the answer.
//!
//! # Limits
//!
//! A folder stands for one agent: after changing the agent, name another. No one is there to approve,
//! so a trial that waits has failed. A check command runs as you, with no sandbox, in a folder that
//! the agent has changed.

mod case;
mod error;
mod eval;
mod file;
mod junit;
mod page;
mod results;
mod score;
mod statistics;
mod trial;
mod workspace;

pub use case::{Attempt, Case};
pub use error::EvalError;
pub use eval::Eval;
pub use results::{Comparison, Results, Tally, TrialResult, TrialStatus};
pub use trial::Trial;

pub use minidsh;
