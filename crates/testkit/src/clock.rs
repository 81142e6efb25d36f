//! Times and ids that are the same on every run.

use minidsh::context::{Context, Plugin};
use minidsh::session_api::Clock;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Stamps every record with the start of 2026, and numbers sessions from 1. Mounting it provides it.
///
/// The projections of this crate need no such thing; a snapshot of raw records does.
#[derive(Debug, Default)]
pub struct FixedClock(AtomicU64);

impl Clock for FixedClock {
    fn now(&self) -> u64 {
        1_767_225_600_000
    }

    fn uid(&self) -> String {
        format!("{:012}", self.0.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

impl Plugin for FixedClock {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Clock>(Arc::new(self));
    }
}
