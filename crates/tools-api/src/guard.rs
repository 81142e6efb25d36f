//! Who may stop a call: guards, and the people whom they ask.

use crate::Call;
use async_trait::async_trait;
use minidsh_session_api::{ApprovalDecision, ApprovalRequest, Playback};
use std::path::PathBuf;
use std::sync::Arc;

/// What a call would do, in terms that a guard can judge without knowing the tool.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Intent {
    /// Only read this file, or what is under this folder. The path is resolved.
    Read(PathBuf),
    /// Only write this file. The path is resolved.
    Write(PathBuf),
    /// Run this shell command.
    Command(String),
    /// Nothing of its own: whatever it does is made of calls that pass the same guards.
    Delegate,
    /// Anything.
    Other,
}

/// A guard's answer. The strictest of all the guards' wins.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// No objection.
    Allow,
    /// A person must approve it, for this reason.
    Ask(String),
    /// It must not run, for this reason, which the model sees.
    Deny(String),
}

/// Judges each call before it runs. Add one with [`add_guard`](crate::ToolsContext::add_guard).
///
/// **When it runs.** After the schema check, on the call's final arguments, and just before the call
/// starts. Guards are asked in turn until one denies. If one panics, the call does not run.
///
/// **It may run many times** for one call, so it should change nothing. It is asked again after an
/// approval, and whenever the call is taken up after a crash or a suspension. A `Deny` then still
/// stops the call, but an `Ask` does not ask again. A search also [asks](Call::file_filter) about each
/// file that it comes across.
///
/// A closure from `&Call` to [`Verdict`] is a guard. One that judges by the [`Intent`] works for
/// tools that it has never heard of:
///
/// ```
/// use minidsh_tools_api::{Call, Guard, Intent, ToolsContext, Verdict, async_trait};
/// use minidsh_tools_api::{context::Scope, serde_json::json};
///
/// struct KeepLockFile;
///
/// #[async_trait]
/// impl Guard for KeepLockFile {
///     async fn check(&self, _: &Call, intent: &Intent) -> Verdict {
///         match intent {
///             Intent::Write(path) if path.ends_with("Cargo.lock") => {
///                 Verdict::Deny("only Cargo writes the lock file".into())
///             }
///             _ => Verdict::Allow,
///         }
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let ctx = Scope::new();
/// ctx.add_guard(KeepLockFile);
///
/// let call = Call::new(&ctx, "1", "any_tool", json!({}));
/// let verdict = call.verdict(&Intent::Write("/project/Cargo.lock".into())).await;
/// assert!(matches!(verdict, Verdict::Deny(_)));
/// # }
/// ```
#[async_trait]
pub trait Guard: Send + Sync + 'static {
    /// Judges a call.
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict;

    /// Whether minidsh itself words this guard's denials. A replay of another release's log then
    /// compares what it denies, but not its words. Your own guard keeps the default.
    fn is_built_in(&self) -> bool {
        false
    }

    /// Whether a person must see this very call, which [`check`](Self::check) asks about, even if
    /// they have answered "always" to calls like it.
    async fn asks_each_time(&self, _call: &Call, _intent: &Intent) -> bool {
        false
    }

    /// A guard to stand in for this one while `call` [searches](Call::file_filter) many files. It
    /// must give the same verdicts, but may remember what it has looked up.
    async fn for_search(&self, _call: &Call) -> Option<Arc<dyn Guard>> {
        None
    }
}

#[async_trait]
impl<F: Fn(&Call) -> Verdict + Send + Sync + 'static> Guard for F {
    async fn check(&self, call: &Call, _: &Intent) -> Verdict {
        self(call)
    }
}

impl Call {
    /// The strictest verdict of the guards on `intent`, with the reason of the first that gave it.
    pub async fn verdict(&self, intent: &Intent) -> Verdict {
        let guards = self.context().all::<dyn Guard>();
        // A scope that has ended has lost its guards. This is checked after they were fetched, so
        // that an end in between cannot pass for a scope without any.
        if self.context().has_ended() {
            return Verdict::Deny("the agent is closed".into());
        }
        let mut strictest = Verdict::Allow;
        for guard in guards {
            let verdict = guard.check(self, intent).await;
            match verdict {
                Verdict::Deny(_) => return verdict,
                Verdict::Ask(_) if strictest == Verdict::Allow => strictest = verdict,
                Verdict::Ask(_) | Verdict::Allow => {}
            }
        }
        strictest
    }

    /// For a guard that asks because of a fact about the machine, such as that it has no sandbox.
    /// In a replay this is its verdict: to ask if the recording did so for one of these `reasons`.
    pub fn recorded_verdict(&self, reasons: &[&str]) -> Option<Verdict> {
        let playback = self.context().get::<dyn Playback>().ok()?;
        let recorded =
            self.session().and_then(|session| playback.reason_to_ask(session.id(), self.id()));
        match recorded {
            Some(reason) if reasons.contains(&reason.as_str()) => Some(Verdict::Ask(reason)),
            _ => Some(Verdict::Allow),
        }
    }
}

/// The service that asks a person on the spot. Without one, a call that needs approval suspends
/// the turn, or is denied if it belongs to no session.
///
/// **When it runs.** After a guard answered [`Verdict::Ask`] and the request was logged. Parallel
/// calls may ask at once. If the turn is stopped meanwhile, the future is dropped.
///
/// **It may be asked again** about a call until a decision is in the log: after a crash, and after
/// it gave no answer. The first decision in the log counts, even if it came from elsewhere while the
/// approver was waiting.
///
/// ```
/// use minidsh_tools_api::session_api::{ApprovalDecision, ApprovalRequest};
/// use minidsh_tools_api::{Approver, Call, async_trait, context::Scope};
/// use std::sync::Arc;
///
/// struct PettyCash;
///
/// #[async_trait]
/// impl Approver for PettyCash {
///     async fn approve(&self, _: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision> {
///         match request.args["cents"].as_u64() {
///             Some(..1000) => Some(ApprovalDecision::new(&request.id, true)),
///             // Anything larger waits in the log for someone else.
///             _ => None,
///         }
///     }
/// }
///
/// let ctx = Scope::new();
/// ctx.provide::<dyn Approver>(Arc::new(PettyCash));
/// ```
#[async_trait]
pub trait Approver: Send + Sync + 'static {
    /// The person's decision, or none to do as if there were no approver.
    async fn approve(&self, call: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision>;
}
