//! The settings: what they are, where they come from, and which source wins.

mod as_text;
mod environment;
mod file;
mod layers;
mod table;
mod trust;
mod values;

pub use layers::SettingReport;
pub use table::Setting;
pub use trust::TrustedProject;
pub use values::Settings;

pub(crate) use layers::{Layers, SessionRole};
pub(crate) use trust::{FILE_NAME as PROJECT_FILE, ProjectFile};
pub(crate) use values::Values;
