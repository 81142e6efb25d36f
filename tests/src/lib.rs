//! What the tests that cross crates share with the demo, the long sweep and the fuzzer.

#[cfg(feature = "parsers")]
mod files;
#[cfg(feature = "parsers")]
pub mod parsers;
pub mod scenario;

/// The programs in the README and the guides compile, and the guides' run.
#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/testing.md")]
#[doc = include_str!("../../docs/plugins.md")]
#[doc = include_str!("../../docs/service.md")]
#[doc = include_str!("../../docs/server.md")]
struct Docs;
