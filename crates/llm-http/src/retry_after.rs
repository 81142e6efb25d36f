//! How long a provider asks to wait, in milliseconds.

use std::time::SystemTime;

/// Reads the header `retry-after-ms`.
pub(crate) fn from_millis(text: &str) -> Option<u64> {
    let millis: f64 = text.trim().parse().ok()?;
    Some(millis.ceil() as u64)
}

/// Reads the header `retry-after`. A date in the past asks for no wait.
pub(crate) fn from_seconds_or_date(text: &str) -> Option<u64> {
    let seconds = match text.trim().parse::<f64>() {
        Ok(seconds) => seconds,
        Err(_) => seconds_until(text)?,
    };
    Some((seconds * 1000.0).ceil() as u64)
}

fn seconds_until(date: &str) -> Option<f64> {
    let date = httpdate::parse_http_date(date).ok()?;
    let wait = date.duration_since(SystemTime::now()).ok()?;
    Some(wait.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_rounded_up_to_a_millisecond() {
        assert_eq!(from_millis(" 20.1 "), Some(21));
        assert_eq!(from_seconds_or_date("1.5"), Some(1500));
        assert_eq!(from_seconds_or_date("soon"), None);
    }

    #[test]
    fn a_date_counts_only_if_it_is_still_to_come() {
        assert_eq!(from_seconds_or_date("Sun, 06 Nov 1994 08:49:37 GMT"), None);
        assert!(from_seconds_or_date("Fri, 31 Dec 9999 23:59:59 GMT").is_some());
    }
}
