//! A surface within a [`CachedState`](crate::CachedState).

use super::rewinds::Rewinds;
use super::{Measurement, Place, Surface};
use minidsh_message::Message;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    entries: Vec<Entry<'a>>,
    measured: Option<Measurement>,
    rewinds: Rewinds,
}

#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    seq: u64,
    from_user: bool,
    message: Cow<'a, Message>,
}

pub(crate) fn serialize<S: Serializer>(
    surface: &Surface,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let Surface { messages, places, measured, rewinds } = surface;
    let mut entries = Vec::new();
    for (message, &Place { seq, from_user }) in messages.iter().zip(places.iter()) {
        entries.push(Entry { seq, from_user, message: Cow::Borrowed(message) });
    }
    Saved { entries, measured: *measured, rewinds: rewinds.clone() }.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Surface, D::Error> {
    let Saved { entries, measured, rewinds } = Saved::deserialize(deserializer)?;
    let mut surface = Surface { measured, rewinds, ..Surface::default() };
    for Entry { seq, from_user, message } in entries {
        surface.push(message.into_owned(), Place { seq, from_user });
    }
    Ok(surface)
}
