//! The macro that turns the table in `event.rs` into types.

/// Each row is `"type" Name { required fields } { optional fields }`, and becomes:
///
/// - a struct, with a `new` that takes the required fields and a setter for each optional one;
/// - a variant of `Event`, with a `From` for it.
///
/// An optional field is not written while it has its default, so adding one changes no old record.
macro_rules! events {
    ($(
        $(#[$doc:meta])* $kind:literal $name:ident
        { $($(#[$required_doc:meta])* $required:ident: $required_type:ty,)* }
        { $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty,)* }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
            #[non_exhaustive]
            pub struct $name {
                $($(#[$required_doc])* pub $required: $required_type,)*
                $(
                    $(#[$optional_doc])*
                    #[serde(default, skip_serializing_if = "crate::event_table::is_default")]
                    pub $optional: $optional_type,
                )*
            }

            impl $name {
                #[doc = concat!("A `", $kind, "` with its optional fields unset.")]
                #[allow(clippy::new_without_default)]
                pub fn new($($required: impl Into<$required_type>),*) -> Self {
                    Self {
                        $($required: $required.into(),)*
                        $($optional: Default::default(),)*
                    }
                }
                $(
                    #[doc = concat!("Sets `", stringify!($optional), "`.")]
                    #[must_use]
                    pub fn $optional(mut self, $optional: impl Into<$optional_type>) -> Self {
                        self.$optional = $optional.into();
                        self
                    }
                )*
            }

            impl From<$name> for Event {
                fn from(event: $name) -> Self {
                    Event::$name(event)
                }
            }
        )*

        /// A fact in the log.
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Event {
            $($(#[$doc])* $name($name),)*
            /// An event of a later release.
            Unknown(crate::Unknown),
        }

        impl Event {
            /// The record's `type`, such as `tool/call`.
            pub fn kind(&self) -> &str {
                match self {
                    $(Event::$name(_) => $kind,)*
                    Event::Unknown(unknown) => &unknown.kind,
                }
            }

            /// Reads the fields of a record of the type `kind` out of the record's JSON.
            pub(crate) fn parse(kind: &str, json: &str) -> serde_json::Result<Self> {
                let unknown = || crate::Unknown::parse(kind, json).map(Event::Unknown);
                let parsed = match kind {
                    $($kind => serde_json::from_str(json).map(Event::$name),)*
                    _ => return unknown(),
                };
                match parsed {
                    Err(error) if crate::event_table::is_unknown_value(&error) => unknown(),
                    parsed => parsed,
                }
            }
        }
    };
}

pub(crate) use events;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Whether parsing failed on a value that a later release added, such as a new reason for a turn's
/// end. That is no damage. Serde tells this case from others only by its message.
pub(crate) fn is_unknown_value(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("unknown variant")
}
