//! The macro that turns the table in `event.rs` into types.

/// Each row is `"type" Name { required fields } { optional fields }`. It becomes a struct with a
/// `new` that takes the required fields and a setter for each optional one, and a variant of
/// `Event`. An optional field is not written while it has its default.
macro_rules! events {
    ($(
        $(#[$doc:meta])* $kind:literal $name:ident
        { $($(#[$need_doc:meta])* $need:ident: $need_type:ty,)* }
        { $($(#[$may_doc:meta])* $may:ident: $may_type:ty,)* }
    )*) => {
        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
            #[non_exhaustive]
            pub struct $name {
                $($(#[$need_doc])* pub $need: $need_type,)*
                $(
                    $(#[$may_doc])*
                    #[serde(default, skip_serializing_if = "crate::event_table::is_default")]
                    pub $may: $may_type,
                )*
            }

            impl $name {
                #[doc = concat!("A `", $kind, "` with its optional fields unset.")]
                #[allow(clippy::new_without_default)]
                pub fn new($($need: impl Into<$need_type>),*) -> Self {
                    Self { $($need: $need.into(),)* $($may: Default::default(),)* }
                }
                $(
                    #[doc = concat!("Sets `", stringify!($may), "`.")]
                    #[must_use]
                    pub fn $may(mut self, $may: impl Into<$may_type>) -> Self {
                        self.$may = $may.into();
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

            pub(crate) fn parse(kind: &str, json: &str) -> serde_json::Result<Self> {
                let known = match kind {
                    $($kind => Some(serde_json::from_str(json).map(Event::$name)),)*
                    _ => None,
                };
                // A later release may also add a value, such as a reason. That is no damage.
                let is_newer = |error: &serde_json::Error| error.to_string().starts_with("unknown variant");
                let known = known.filter(|parsed| !parsed.as_ref().is_err_and(is_newer));
                known.unwrap_or_else(|| crate::Unknown::parse(kind, json).map(Event::Unknown))
            }
        }
    };
}

pub(crate) use events;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
