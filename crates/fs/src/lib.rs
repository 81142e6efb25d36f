//! Two [`FileSystem`](minidsh_fs_api::FileSystem)s: [`LocalFs`] on the disk, confined to its roots,
//! and [`MemoryFs`] for tests.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_fs::{LocalFs, MemoryFs};
//!
//! let ctx = Scope::new();
//! ctx.mount(LocalFs::new(".")?)?;
//!
//! let test = ctx.child();
//! test.mount(MemoryFs::new().with_file("a.txt", "alpha"))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod local;
mod memory;
mod resolve;

pub use local::LocalFs;
pub use memory::MemoryFs;
