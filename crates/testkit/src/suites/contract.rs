//! Assertions whose failure names a requirement.

use std::fmt::Debug;

/// The contract of the trait with this name.
pub(super) struct Contract(pub(super) &'static str);

impl Contract {
    /// Panics, saying that `requirement` is broken. `detail` says what was seen.
    #[track_caller]
    pub(super) fn broken(&self, requirement: &str, detail: &str) -> ! {
        panic!("this {} breaks a requirement: {requirement}\n{detail}", self.0)
    }

    #[track_caller]
    pub(super) fn require_eq<T: PartialEq + Debug>(
        &self,
        found: T,
        expected: T,
        requirement: &str,
    ) {
        if found != expected {
            self.broken(requirement, &format!("expected {expected:?}\nfound {found:?}"));
        }
    }

    #[track_caller]
    pub(super) fn require_ok<T>(&self, result: Result<T, impl Debug>, requirement: &str) -> T {
        match result {
            Ok(value) => value,
            Err(error) => self.broken(requirement, &format!("it failed with {error:?}")),
        }
    }

    #[track_caller]
    pub(super) fn require_err<T, E>(&self, result: Result<T, E>, requirement: &str) -> E {
        match result {
            Ok(_) => self.broken(requirement, "it succeeded"),
            Err(error) => error,
        }
    }
}

/// Asserts that `suite` fails, at a requirement that begins with `requirement`.
#[cfg(test)]
pub(super) async fn assert_breaks(suite: impl Future<Output = ()>, requirement: &str) {
    use futures_util::FutureExt;

    let Err(panic) = std::panic::AssertUnwindSafe(suite).catch_unwind().await else {
        panic!("the suite passed, though this is broken: {requirement}");
    };
    let message = panic.downcast::<String>().expect("the panic has a message");
    let expected = format!("breaks a requirement: {requirement}");
    assert!(message.contains(&expected), "expected {expected:?}, but got: {message}");
}
