//! Conformance suites: tests that any implementation of one of minidsh's traits should pass.
//!
//! If you write a store, a file system, a model adapter, a scheduler or a host, call its suite from one of
//! your tests. The suite panics at the first requirement that your implementation breaks, and says
//! which one it is:
//!
//! ```text
//! this Store breaks a requirement: a refused batch leaves nothing behind
//! expected 2
//! found 3
//! ```
//!
//! ```
//! use minidsh_testkit::minidsh::scheduler::OneByOne;
//! use minidsh_testkit::minidsh::session::MemoryStore;
//! use minidsh_testkit::suites;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! suites::store(MemoryStore::new()).await;
//! suites::scheduler(OneByOne).await;
//! # }
//! ```

mod adapter;
mod contract;
mod file_system;
mod host;
mod scheduler;
mod store;

pub use adapter::adapter;
pub use file_system::file_system;
pub use host::host;
pub use scheduler::scheduler;
pub use store::store;
