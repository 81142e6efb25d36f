//! Choosing how to enforce a sandbox.
//!
//! Landlock starts no program and leaves a command's view of the system as it is, so it is used
//! wherever it can do all that is asked. Otherwise bubblewrap is, if that works here.

mod bubblewrap;
mod landlock;
mod layout;

use crate::request::{Network, Request};
use crate::support::{Gap, Support};
use ::landlock::RulesetCreated;
use layout::{Layout, MAX_PATHS};
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// How the next command will be confined.
pub(crate) struct Plan {
    layout: Layout,
    enforcer: Enforcer,
}

enum Enforcer {
    Landlock(RulesetCreated),
    Bubblewrap(PathBuf),
}

impl Plan {
    /// It blocks. The error says what the system lacks.
    pub(crate) fn new(request: &Request, workspace: &Path) -> Result<Plan, String> {
        let layout = Layout::of(request, workspace);
        let ruleset = landlock::ruleset(&layout);
        // Landlock lets some kinds of socket through on any kernel.
        let landlock_is_enough = ruleset.is_ok()
            && layout.network != Network::Off
            && gaps_of_landlock(&layout).is_empty();
        if !landlock_is_enough
            && !request.avoids_bubblewrap
            && let Ok(program) = bubblewrap::find(&layout, workspace)
        {
            return Ok(Plan { layout, enforcer: Enforcer::Bubblewrap(program) });
        }
        match ruleset {
            Ok(ruleset) => Ok(Plan { layout, enforcer: Enforcer::Landlock(ruleset) }),
            Err(error) => Err(format!(
                "it needs bubblewrap, or Landlock in Linux 6.2, or 6.7 without TCP ({error})"
            )),
        }
    }

    pub(crate) fn gaps(&self) -> Vec<Gap> {
        let mut gaps = match self.enforcer {
            Enforcer::Landlock(_) => gaps_of_landlock(&self.layout),
            Enforcer::Bubblewrap(_) => Vec::new(),
        };
        if self.layout.has_too_many_paths {
            gaps.push(Gap::TooManyPaths(MAX_PATHS));
        }
        gaps
    }

    /// A command that starts `program` inside the sandbox.
    pub(crate) fn into_command(self, program: &str) -> Command {
        match self.enforcer {
            Enforcer::Landlock(ruleset) => {
                let mut command = Command::new(program);
                landlock::confine(&mut command, ruleset);
                command
            }
            Enforcer::Bubblewrap(bubblewrap) => {
                let mut command = bubblewrap::command(&bubblewrap, &self.layout);
                command.arg(program);
                command
            }
        }
    }
}

fn gaps_of_landlock(layout: &Layout) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if !layout.protected.is_empty() {
        gaps.push(Gap::Writable(layout.protected.iter().cloned().collect()));
    }
    let readable: Vec<PathBuf> =
        layout.hidden.iter().filter(|path| layout.is_in_writable(path)).cloned().collect();
    if !readable.is_empty() {
        gaps.push(Gap::Readable(readable));
    }
    if layout.network == Network::Off && !landlock::refuses_all_sockets() {
        gaps.push(Gap::Network);
    }
    gaps
}

pub(crate) fn support(request: &Request, workspace: &Path) -> Support {
    Support {
        landlock: landlock::confines_writes(),
        landlock_network: landlock::refuses_all_sockets(),
        bubblewrap: bubblewrap::find(&Layout::of(request, workspace), workspace),
    }
}
