//! On a system other than Linux there is no sandbox, so no plan for one can be made.

use crate::request::Request;
use crate::support::{Gap, Support};
use std::path::Path;
use tokio::process::Command;

const NEEDS_LINUX: &str = "it needs Linux";

pub(crate) enum Plan {}

impl Plan {
    pub(crate) fn new(_: &Request, _: &Path) -> Result<Plan, String> {
        Err(NEEDS_LINUX.into())
    }

    pub(crate) fn gaps(&self) -> Vec<Gap> {
        match *self {}
    }

    pub(crate) fn into_command(self, _: &str) -> Command {
        match self {}
    }
}

pub(crate) fn support(_: &Request, _: &Path) -> Support {
    Support { landlock: false, landlock_network: false, bubblewrap: Err(NEEDS_LINUX.into()) }
}
