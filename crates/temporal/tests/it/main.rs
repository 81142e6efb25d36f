//! The ignored tests need `MINIDSH_TEST_TEMPORAL`, the address of a server. `.ci/services` starts
//! one and runs them. Crashes and takeovers are tested by `cargo xtask fleet`.

mod delivery;
mod shop;
#[cfg(feature = "sdk")]
mod workers;
