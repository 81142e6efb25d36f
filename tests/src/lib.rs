//! What the tests, the long sweep and the command's tests share.

pub mod logs;
pub mod provider;
pub mod scenario;
pub mod streams;
pub mod two_models;
