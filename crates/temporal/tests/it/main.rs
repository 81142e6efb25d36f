//! Commands, delivered by hand and through workers.
//!
//! The ignored tests need the feature `sdk` and `MINIDSH_TEST_TEMPORAL`, the address of a server,
//! and one needs `MINIDSH_TEST_POSTGRES`. `.ci/services` starts both and runs them.
//! Crashes and takeovers are tested by `cargo xtask fleet`.

mod appends;
mod redelivery;
mod shop;

#[cfg(feature = "sdk")]
mod host;
#[cfg(feature = "sdk")]
mod rig;
#[cfg(feature = "sdk")]
mod workers;
