//! Who may stop a call: guards, and the people whom they ask.

use crate::Call;
use async_trait::async_trait;
use minidsh_session_api::{ApprovalDecision, ApprovalRequest};
use std::path::PathBuf;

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

/// Sees each call's final arguments just before it runs, and again after an approval.
///
/// A closure from `&Call` to [`Verdict`] is one.
#[async_trait]
pub trait Guard: Send + Sync + 'static {
    /// Judges a call.
    async fn check(&self, call: &Call, intent: &Intent) -> Verdict;
}

#[async_trait]
impl<F: Fn(&Call) -> Verdict + Send + Sync + 'static> Guard for F {
    async fn check(&self, call: &Call, _: &Intent) -> Verdict {
        self(call)
    }
}

/// The service that asks a person on the spot. Without one, a call that needs approval suspends
/// the turn.
#[async_trait]
pub trait Approver: Send + Sync + 'static {
    /// The person's decision, or none to suspend the turn after all. Parallel calls may ask at once.
    async fn approve(&self, call: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision>;
}
