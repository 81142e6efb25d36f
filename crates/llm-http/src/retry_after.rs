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

/// Reads a wait that is named in an error's words, such as "Please try again in 1m3.2s."
pub(crate) fn from_message(message: &str) -> Option<u64> {
    const LEADS: [&str; 4] = ["try again in ", "try again after ", "retry in ", "retry after "];
    let message = message.to_lowercase();
    let (_, mut rest) = LEADS.iter().find_map(|lead| message.split_once(lead))?;

    let mut total = None;
    while let Some((millis, after)) = leading_duration(rest) {
        total = Some(total.unwrap_or(0.0) + millis);
        rest = after;
    }
    total.map(|millis: f64| millis.round() as u64)
}

/// The milliseconds of the number and unit that `text` begins with, and what follows them.
fn leading_duration(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = split_while(text.trim_start(), |c| c.is_ascii_digit() || c == '.');
    let (unit, rest) = split_while(rest.trim_start(), char::is_alphabetic);
    let unit_millis = match unit {
        "ms" | "millisecond" | "milliseconds" => 1.0,
        "s" | "sec" | "second" | "seconds" => 1000.0,
        "m" | "min" | "minute" | "minutes" => 60_000.0,
        "h" | "hour" | "hours" => 3_600_000.0,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * unit_millis, rest))
}

fn split_while(text: &str, holds: fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !holds(c)).unwrap_or(text.len()))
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
    fn a_wait_is_found_in_a_message() {
        let cases = [
            ("Too many tokens. Please try again in 3.2s.", Some(3200)),
            ("Please try again in 1m30s. Visit the docs.", Some(90_000)),
            ("Please try again in 20ms", Some(20)),
            ("Please retry after 12 seconds.", Some(12_000)),
            ("Please try again in a moment.", None),
            ("It failed after 3 seconds.", None),
        ];
        for (message, millis) in cases {
            assert_eq!(from_message(message), millis, "{message}");
        }
    }

    #[test]
    fn a_date_counts_only_if_it_is_still_to_come() {
        assert_eq!(from_seconds_or_date("Sun, 06 Nov 1994 08:49:37 GMT"), None);
        assert!(from_seconds_or_date("Fri, 31 Dec 9999 23:59:59 GMT").is_some());
    }
}
