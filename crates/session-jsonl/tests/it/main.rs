//! The store on real files, which the tests cut and damage.

mod damage;
mod fixture;
mod folder;
mod lines;
mod torn_tails;
