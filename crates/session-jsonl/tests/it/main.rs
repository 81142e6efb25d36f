//! The store on real files, which the tests cut and damage.

mod damage;
mod fixture;
mod folder;
mod lines;
mod other_programs;
mod summaries;
mod torn_tails;
