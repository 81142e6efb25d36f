//! The scheduler that runs nothing together.

use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_tools_api::{Job, JobEnd, Scheduler};
use std::sync::Arc;

/// Runs calls in order, and none behind one that waits. Mounting it provides it.
///
/// Mount it in one agent's scope to shadow a parallel scheduler above.
#[derive(Debug, Clone, Copy)]
pub struct OneByOne;

#[async_trait]
impl Scheduler for OneByOne {
    async fn run(&self, jobs: &[&dyn Job]) {
        for job in jobs {
            if job.run().await == JobEnd::Waiting {
                return;
            }
        }
    }
}

impl Plugin for OneByOne {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Scheduler>(Arc::new(self));
    }
}
