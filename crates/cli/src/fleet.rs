//! The arguments of `minidsh worker` and `minidsh submit`, which run sessions on Temporal.

use anyhow::{Result, anyhow};
use clap::{ArgGroup, Args, Subcommand, value_parser};
use minidsh_temporal::Client;

#[derive(Subcommand)]
pub(crate) enum FleetCommand {
    /// Run the sessions of a Temporal task queue, until SIGTERM
    Worker {
        #[command(flatten)]
        queue: Queue,
        /// The most sessions at once
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..))]
        max_sessions: u16,
        /// How long a step may go on after SIGTERM
        #[arg(long, value_name = "SECONDS", default_value_t = 25)]
        grace: u32,
        /// Let the model ask questions, which are answered through `minidsh serve`
        #[arg(long)]
        ask_user: bool,
    },
    /// Send a prompt, a decision or a cancel to the workers, and wait for the outcome
    Submit(Submit),
}

#[derive(Args)]
pub(crate) struct Queue {
    /// Temporal's address
    #[arg(long, value_name = "HOST:PORT", env = "TEMPORAL_ADDRESS")]
    #[arg(default_value = "localhost:7233")]
    pub(crate) temporal: String,
    /// The task queue that the workers serve
    #[arg(long, value_name = "NAME", env = "TEMPORAL_TASK_QUEUE", default_value = "minidsh")]
    pub(crate) task_queue: String,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["prompt", "steer", "approve", "deny_call", "cancel", "resume"]))]
pub(crate) struct Submit {
    /// Read from piped input if there is nothing else to send
    pub(crate) prompt: Option<String>,
    /// Show the model this at its next step
    #[arg(long, value_name = "TEXT")]
    pub(crate) steer: Option<String>,
    /// Approve this call
    #[arg(long, value_name = "CALL")]
    pub(crate) approve: Option<String>,
    /// Deny this call
    #[arg(long, value_name = "CALL")]
    pub(crate) deny_call: Option<String>,
    /// Tell the model why it was denied
    #[arg(long, value_name = "TEXT", requires = "deny_call")]
    pub(crate) reason: Option<String>,
    /// Stop the open turn
    #[arg(long)]
    pub(crate) cancel: bool,
    /// Do what the session still owes
    #[arg(long)]
    pub(crate) resume: bool,
    /// A name of your own for this command, which makes it safe to repeat
    #[arg(long, value_name = "ID")]
    pub(crate) id: Option<String>,
    /// Print the session's id, and do not wait
    #[arg(long)]
    pub(crate) detach: bool,
    /// How long a worker may be silent before another takes over
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(1..=3600))]
    pub(crate) takeover: u64,
    #[command(flatten)]
    pub(crate) queue: Queue,
}

impl Queue {
    pub(crate) async fn connect(&self) -> Result<Client> {
        match Client::connect(&self.temporal).await {
            Ok(client) => Ok(client.with_task_queue(&self.task_queue)),
            Err(error) => Err(anyhow!("{error}; name the server with --temporal")),
        }
    }
}
