//! Values that are written as text wherever they are given: in a flag, a variable, TOML or a log.

use minidsh::permission::{Mode, Rule};
use minidsh::session_api::Prices;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serializer};

pub(crate) trait AsText: Sized {
    /// Space around the text is ignored. The error says how to write it.
    fn from_text(text: &str) -> Result<Self, String>;

    /// Logs and the marks of trust hold this, so it must stay as it is.
    fn to_text(&self) -> String;
}

/// A switch.
impl AsText for bool {
    fn from_text(text: &str) -> Result<Self, String> {
        let text = text.trim();
        match text.to_ascii_lowercase().as_str() {
            "on" => Ok(true),
            "off" => Ok(false),
            _ => Err(format!("{text:?} is neither on nor off")),
        }
    }

    fn to_text(&self) -> String {
        String::from(if *self { "on" } else { "off" })
    }
}

impl AsText for Mode {
    fn from_text(text: &str) -> Result<Self, String> {
        text.trim().parse::<Mode>().map_err(|error| error.to_string())
    }

    fn to_text(&self) -> String {
        self.to_string()
    }
}

impl AsText for Rule {
    fn from_text(text: &str) -> Result<Self, String> {
        text.trim().parse::<Rule>().map_err(|error| error.to_string())
    }

    fn to_text(&self) -> String {
        self.to_string()
    }
}

/// `IN,OUT[,CACHE_READ[,CACHE_WRITE]]`. A cache's price that is left out is that of input.
impl AsText for Prices {
    fn from_text(text: &str) -> Result<Self, String> {
        let numbers: Option<Vec<f64>> = text.split(',').map(parse_price).collect();
        let (input, output, cache_read, cache_write) = match numbers.as_deref() {
            Some(&[input, output]) => (input, output, input, input),
            Some(&[input, output, read]) => (input, output, read, input),
            Some(&[input, output, read, write]) => (input, output, read, write),
            _ => {
                let form = "give two to four prices with commas between them";
                return Err(format!("{form}, such as 3,15 or 3,15,0.3,3.75"));
            }
        };
        let mut prices = Prices::new(input, output);
        prices.cache_read = cache_read;
        prices.cache_write = cache_write;
        Ok(prices)
    }

    fn to_text(&self) -> String {
        format!("{},{},{},{}", self.input, self.output, self.cache_read, self.cache_write)
    }
}

fn parse_price(text: &str) -> Option<f64> {
    let price: f64 = text.trim().parse().ok()?;
    if price.is_finite() && price >= 0.0 { Some(price) } else { None }
}

/// Gives serde a way to read an [`AsText`], which may be a type of another crate.
struct Text<T>(T);

impl<'de, T: AsText> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        T::from_text(&text).map(Text).map_err(D::Error::custom)
    }
}

/// For `#[serde(with)]` on an `Option`.
pub(crate) mod optional {
    use super::{AsText, Deserialize, Deserializer, Serializer, Text};

    pub(crate) fn serialize<T: AsText, S: Serializer>(
        value: &Option<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match value {
            Some(value) => serializer.serialize_some(&value.to_text()),
            None => serializer.serialize_none(),
        }
    }

    pub(crate) fn deserialize<'de, T: AsText, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<T>, D::Error> {
        let text = Option::<Text<T>>::deserialize(deserializer)?;
        Ok(text.map(|text| text.0))
    }
}

/// For `#[serde(with)]` on a `Vec`.
pub(crate) mod list {
    use super::{AsText, Deserialize, Deserializer, Serializer, Text};

    pub(crate) fn serialize<T: AsText, S: Serializer>(
        values: &[T],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(T::to_text))
    }

    pub(crate) fn deserialize<'de, T: AsText, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<T>, D::Error> {
        let texts = Vec::<Text<T>>::deserialize(deserializer)?;
        Ok(texts.into_iter().map(|text| text.0).collect())
    }
}

/// For `#[serde(deserialize_with)]` on deny rules, of which one text may hold several.
pub(crate) fn denials<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Rule>, D::Error> {
    let denials = Vec::<Denials>::deserialize(deserializer)?;
    Ok(denials.into_iter().flat_map(|denials| denials.0).collect())
}

struct Denials(Vec<Rule>);

impl<'de> Deserialize<'de> for Denials {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Rule::parse_denials(text.trim()).map(Denials).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalised<T: AsText>(text: &str) -> Option<String> {
        T::from_text(text).ok().map(|value| value.to_text())
    }

    #[test]
    fn prices_are_two_to_four_amounts() {
        let cases = [
            ("3,15", Some("3,15,3,3")),
            (" 3 , 15 , 0.3 ", Some("3,15,0.3,3")),
            ("3,15,0.3,3.75", Some("3,15,0.3,3.75")),
            ("0,0", Some("0,0,0,0")),
            ("3", None),
            ("1,2,3,4,5", None),
            ("3,-1", None),
            ("3,inf", None),
            ("3,", None),
        ];
        for (text, expected) in cases {
            assert_eq!(normalised::<Prices>(text).as_deref(), expected, "{text:?}");
        }
    }

    #[test]
    fn a_switch_is_on_or_off() {
        for (text, expected) in [("on", Some("on")), (" OFF ", Some("off")), ("true", None)] {
            assert_eq!(normalised::<bool>(text).as_deref(), expected, "{text:?}");
        }
    }
}
