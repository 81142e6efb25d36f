//! What the tests that cross crates share with the demo, the long sweep and the fuzzer.

#[cfg(feature = "http")]
pub mod parsers;
pub mod scenario;

/// The programs in the README and the library guide compile, and the guide's runs.
#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/library.md")]
struct Docs;
