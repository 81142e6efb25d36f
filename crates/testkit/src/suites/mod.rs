//! Conformance suites. Each takes an implementation of a seam, and panics where it breaks the
//! contract.

mod adapter;
mod file_system;
mod scheduler;
mod store;

pub use adapter::adapter;
pub use file_system::file_system;
pub use scheduler::scheduler;
pub use store::store;
