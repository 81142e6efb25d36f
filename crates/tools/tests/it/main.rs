//! The pipeline, driven as the agent loop drives it.

mod approvals;
mod harness;
mod hooks;
mod offer;
mod recovery;
mod results;
mod schemas;
mod stopping;
mod suspension;
