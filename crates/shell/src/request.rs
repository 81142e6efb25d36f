//! What a sandbox is asked to do, before anything is looked up.

use std::path::PathBuf;

#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) revealed: Vec<PathBuf>,
    pub(crate) network: Network,
    pub(crate) avoids_bubblewrap: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Network {
    #[default]
    On,
    NoTcp,
    Off,
}
