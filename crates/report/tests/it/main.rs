//! The pages, read as a browser and as a Markdown parser read them.

mod browser;
mod explain;
mod family;
mod log;
mod pages;
mod stories;
