//! `next` is tested as a table of logs and actions. The rest runs the loop over the real session,
//! router and tool pipeline, on tokio's paused clock.

mod cancel;
mod driver;
mod fixture;
mod next;
mod request;
mod spans;
