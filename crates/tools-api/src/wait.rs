//! How a tool waits: for a key, a deadline or a person's answer.

use crate::{BoxError, Call, Effect, ToolOutput};
use minidsh_session_api::{
    Awaited, CallState, Expected, Question, Wait, WaitDelivery, current_time,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{error::Error, fmt};

/// The keys that one run of a tool has waited for so far, in order.
#[derive(Default)]
pub(crate) struct WaitedKeys(Mutex<Vec<String>>);

/// # Waiting
///
/// These methods do not block. If what they wait for has not come, they give an error, which the
/// tool passes on with `?`. The turn is then suspended, and holds no task, memory or connection.
/// When it comes, perhaps in another process, **the tool runs again from its start**, and this time
/// the method gives the value. So a tool that waits:
///
/// - has an [effect](crate::Tool::effect) other than `Once`;
/// - makes the same waits in the same order on each run;
/// - guards what it does before a wait with [`has_waited`](Self::has_waited) or the
///   [idempotency key](Self::idempotency_key).
///
/// ```
/// use minidsh_tools_api::{BoxError, Call};
/// use std::time::Duration;
///
/// fn await_payment(order: u32, call: &Call) -> Result<String, BoxError> {
///     let day = Duration::from_secs(24 * 60 * 60);
///     match call.wait_for_within::<u64>(&format!("paid-{order}"), day)? {
///         Some(cents) => Ok(format!("{cents} cents came in.")),
///         None => Ok("Nothing was paid within a day.".into()),
///     }
/// }
/// ```
impl Call {
    /// The value that is delivered to `key`, before or after this call begins to wait. Each delivery
    /// is taken once.
    ///
    /// # Errors
    /// If it has not come yet, if it is no `T`, or if this call cannot wait.
    pub fn wait_for<T: DeserializeOwned>(&self, key: &str) -> Result<T, BoxError> {
        let delivery = self.wait(own_key(key)?, None)?;
        read(&delivery)
    }

    /// Like [`wait_for`](Self::wait_for), but gives none if nothing comes within `limit`.
    ///
    /// # Errors
    /// Those of [`wait_for`](Self::wait_for).
    pub fn wait_for_within<T: DeserializeOwned>(
        &self,
        key: &str,
        limit: Duration,
    ) -> Result<Option<T>, BoxError> {
        let delivery = self.wait(own_key(key)?, Some(limit))?;
        if delivery.timed_out {
            return Ok(None);
        }
        Ok(Some(read(&delivery)?))
    }

    /// Goes on when `duration` has passed, however often the process restarts meanwhile.
    ///
    /// # Errors
    /// If it has not passed yet, or if this call cannot wait.
    pub fn sleep(&self, duration: Duration) -> Result<(), BoxError> {
        self.wait(Expected::new(self.next_call_key()), Some(duration))?;
        Ok(())
    }

    /// A person's answer to `question`. It is accepted only if it fits the schema of `T`.
    ///
    /// Needs the feature `typed`.
    ///
    /// # Errors
    /// Those of [`wait_for`](Self::wait_for).
    #[cfg(feature = "typed")]
    pub fn ask<T: DeserializeOwned + schemars::JsonSchema>(
        &self,
        question: &str,
    ) -> Result<T, BoxError> {
        let answer = self.ask_with(Question::new(question, crate::schema_of::<T>()), None)?;
        Ok(serde_path_to_error::deserialize(answer.unwrap_or_default())?)
    }

    /// A person's answer to a question with any schema, or none if they let `limit` pass.
    ///
    /// # Errors
    /// If there is no answer yet, or if this call cannot wait.
    pub fn ask_with(
        &self,
        question: Question,
        limit: Option<Duration>,
    ) -> Result<Option<Value>, BoxError> {
        let mut expected = Expected::new(self.next_call_key());
        expected.question = Some(question);
        let delivery = self.wait(expected, limit)?;
        if delivery.timed_out {
            return Ok(None);
        }
        Ok(Some(delivery.value.clone()))
    }

    /// Whether an earlier run of this call got as far as a wait, which has ended.
    pub fn has_waited(&self) -> bool {
        self.logged().is_some_and(|logged| !logged.received.is_empty())
    }

    /// What this wait got in the log, or else the error that suspends the call.
    fn wait(
        &self,
        mut expected: Expected,
        limit: Option<Duration>,
    ) -> Result<Arc<WaitDelivery>, BoxError> {
        let logged = self.logged().ok_or("The tool has to wait, which needs a session.")?;
        if logged.started.as_ref().is_some_and(|start| start.effect == Effect::Once) {
            return Err(
                "The tool cannot wait: that means running again, and its effect is `Once`. \
                Its author should give it the effect `Resumable`."
                    .into(),
            );
        }

        let earlier_waits = self.waited_keys().count_and_add(&expected.key);
        let mut deliveries = logged.received.iter().filter(|came| came.key == expected.key);
        if let Some(delivery) = deliveries.nth(earlier_waits) {
            return Ok(delivery.clone());
        }
        if let Some(limit) = limit {
            let limit_ms = u64::try_from(limit.as_millis()).unwrap_or(u64::MAX);
            expected.deadline = Some(current_time(self.context()).saturating_add(limit_ms));
        }
        Err(Box::new(Suspension(expected)))
    }

    fn next_call_key(&self) -> String {
        Expected::call_key(self.id(), self.waited_keys().len() + 1)
    }

    fn logged(&self) -> Option<Arc<CallState>> {
        self.session()?.state().step()?.call(self.id()).cloned()
    }
}

fn own_key(key: &str) -> Result<Expected, BoxError> {
    if key.is_empty() || Expected::is_call_key(key) {
        return Err(format!("{key:?} cannot be waited for: it is empty, or a call's id").into());
    }
    Ok(Expected::new(key))
}

fn read<T: DeserializeOwned>(delivery: &WaitDelivery) -> Result<T, BoxError> {
    serde_path_to_error::deserialize(&delivery.value)
        .map_err(|error| format!("what came for {} is invalid: {error}", delivery.key).into())
}

impl WaitedKeys {
    fn len(&self) -> usize {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// Adds `key`, and says how often it was there before.
    fn count_and_add(&self, key: &str) -> usize {
        let mut keys = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = keys.iter().filter(|earlier| *earlier == key).count();
        keys.push(key.to_owned());
        count
    }
}

/// The error with which a tool leaves when it has to wait.
#[derive(Debug)]
struct Suspension(Expected);

impl fmt::Display for Suspension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the tool waits for {}; pass this error on with `?`", self.0.key)
    }
}

impl Error for Suspension {}

impl ToolOutput {
    /// What an error that a tool returned comes to: a suspension if it is, or was caused by, that
    /// of a [wait](Call::wait_for), and otherwise a failure with its text.
    pub fn from_error(error: &BoxError) -> Self {
        let outermost: &(dyn Error + 'static) = &**error;
        let mut causes = std::iter::successors(Some(outermost), |&error| error.source());
        match causes.find_map(|cause| cause.downcast_ref::<Suspension>()) {
            Some(Suspension(expected)) => {
                ToolOutput::suspended(Wait::Any(vec![Awaited::Delivery(expected.clone())]))
            }
            None => ToolOutput::error(error.to_string()),
        }
    }
}
