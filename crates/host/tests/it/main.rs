//! The local host: the suite that every host passes, and what only this one has.

mod contract;
mod failures;
mod limits;

use minidsh::prelude::*;
use minidsh_testkit::{Scripted, ScriptedModel};
use std::time::Duration;

fn scripted(script: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().model(ScriptedModel::new(script))
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
