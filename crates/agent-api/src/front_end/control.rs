//! A setting of an open agent that a person chooses from a list.

use crate::Agent;
use async_trait::async_trait;
use minidsh_tools_api::BoxError;

/// What a [`Control`] sets. Front ends give the known kinds a place of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ControlKind {
    /// The model.
    Model,
    /// How much the model reasons.
    Effort,
    /// What runs unasked.
    Mode,
    /// Anything else.
    Other,
}

/// One value that a [`Control`] offers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ControlValue {
    /// What [`Control::set`] takes.
    pub name: String,
    /// What it means, in a few words. It may be empty.
    pub detail: String,
}

impl ControlValue {
    /// A value, and what it means.
    pub fn new(name: impl Into<String>, detail: impl Into<String>) -> Self {
        ControlValue { name: name.into(), detail: detail.into() }
    }
}

/// A setting of an open agent that a person chooses from a list.
///
/// Keep its value in the session's [settings](Agent::configure): front ends look again whenever
/// those change.
#[async_trait]
pub trait Control: Send + Sync + 'static {
    /// What it sets.
    fn kind(&self) -> ControlKind;

    /// Its name for people, such as `Model`.
    fn title(&self) -> &str;

    /// The value that holds. It is called for every frame.
    fn current(&self, agent: &Agent) -> String;

    /// The values on offer, the current one among them.
    fn values(&self, agent: &Agent) -> Vec<ControlValue>;

    /// The value that one key switches to from `value`, if the control can be cycled.
    fn after(&self, _value: &str) -> Option<String> {
        None
    }

    /// Makes `value` hold.
    ///
    /// # Errors
    ///
    /// If there is no such value, or the change cannot be logged.
    async fn set(&self, agent: &Agent, value: &str) -> Result<(), BoxError>;
}
