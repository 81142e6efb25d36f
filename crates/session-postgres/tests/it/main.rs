//! The store through its public face.
//!
//! The ignored tests need `MINIDSH_TEST_POSTGRES`, the URL of a server on which they may make
//! databases and roles. `.ci/services` starts one and runs them.

mod durability;
mod fencing;
mod fixture;
mod lost_connections;
mod schema;
mod server;
mod standby;
mod store;
mod tls;
mod urls;
