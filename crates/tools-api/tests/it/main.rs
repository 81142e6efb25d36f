//! What the seam does by itself, with no pipeline.

mod call;
mod description;
mod footprint;
mod guard;
mod output;
mod tool;
mod typed;
