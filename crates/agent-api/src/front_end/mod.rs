//! What plugins offer to the person at a front end, such as the chat or an editor.
//!
//! A front end knows no plugin by name. It finds these in the agent's context:
//!
//! | A plugin adds | The person gets |
//! |---|---|
//! | a [`SlashCommand`] | a line such as `/jobs`, which is not for the model |
//! | a [`Control`] | a setting to choose, such as the model |
//! | a [`StatusItem`] | a few words in the status line |
//! | [`LastingApprovals`] | an answer of "always" that outlasts the session |
//!
//! ```
//! use minidsh_agent_api::context::Scope;
//! use minidsh_agent_api::front_end::{Action, FrontEndContext, Invocation, SlashCommand};
//!
//! let review = SlashCommand::new("review", "review a file", async |call: Invocation| {
//!     Ok(Action::Prompt(format!("Review {}.", call.arguments)))
//! });
//! let ctx = Scope::new();
//! ctx.add_command(review.with_arguments("FILE"));
//! assert_eq!(ctx.commands()[0].usage(), "/review FILE");
//! ```

mod command;
mod control;

pub use command::{Action, Invocation, Line, Menu, MenuItem, SlashCommand, UnknownCommand};
pub use control::{Control, ControlKind, ControlValue};

use crate::Agent;
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_session_api::ApprovalRequest;
use minidsh_tools_api::BoxError;
use std::sync::Arc;

/// A few words for a status line, such as `2 jobs`. A closure is one.
pub trait StatusItem: Send + Sync + 'static {
    /// The words, or `None` while there is nothing to say. It is called for every frame.
    fn text(&self, agent: &Agent) -> Option<String>;
}

impl<F: Fn(&Agent) -> Option<String> + Send + Sync + 'static> StatusItem for F {
    fn text(&self, agent: &Agent) -> Option<String> {
        self(agent)
    }
}

/// Keeps a person's answer of "always" for later sessions. Provide it in the agent's context.
#[async_trait]
pub trait LastingApprovals: Send + Sync + 'static {
    /// What saving `request` would allow, in words for the person. `None` if it cannot be saved.
    fn describe(&self, agent: &Agent, request: &ApprovalRequest) -> Option<String>;

    /// Allows what [`describe`](Self::describe) has said, from now on.
    ///
    /// # Errors
    ///
    /// If it cannot be saved.
    async fn save(&self, agent: &Agent, request: &ApprovalRequest) -> Result<(), BoxError>;
}

/// Adds to what a front end offers, and finds it.
pub trait FrontEndContext: AsRef<Context> {
    /// Adds `command`, in place of any that has its name.
    fn add_command(&self, command: SlashCommand) {
        let name = command.name().to_owned();
        self.as_ref().add_named(&name, Arc::new(command));
    }

    /// Adds `command`, unless one has its name.
    fn add_default_command(&self, command: SlashCommand) {
        if self.as_ref().named::<SlashCommand>(command.name()).is_none() {
            self.add_command(command);
        }
    }

    /// The commands in reach, in the order in which they were added.
    fn commands(&self) -> Vec<Arc<SlashCommand>> {
        let named = self.as_ref().all_named::<SlashCommand>();
        named.into_iter().map(|(_, command)| command).collect()
    }

    /// Adds `control` under the name `id`, in place of any that has it.
    fn add_control(&self, id: &str, control: impl Control) {
        self.as_ref().add_named::<dyn Control>(id, Arc::new(control));
    }

    /// The controls in reach, each with its id.
    fn controls(&self) -> Vec<(Arc<str>, Arc<dyn Control>)> {
        self.as_ref().all_named()
    }

    /// The first control of this kind.
    fn control_of(&self, kind: ControlKind) -> Option<Arc<dyn Control>> {
        let mut controls = self.controls().into_iter().map(|(_, control)| control);
        controls.find(|control| control.kind() == kind)
    }

    /// Adds `item` to the status line.
    fn add_status_item(&self, item: impl StatusItem) {
        self.as_ref().add::<dyn StatusItem>(Arc::new(item));
    }
}

impl FrontEndContext for Context {}
