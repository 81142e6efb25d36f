//! What the tests, the long sweep and the command's tests share.

pub mod logs;
#[cfg(feature = "http")]
pub mod parsers;
pub mod provider;
pub mod scenario;
pub mod streams;
pub mod two_models;

/// The programs in the README and the library guide compile, and the guide's runs.
#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/library.md")]
struct Docs;
