//! Skills: folders of instructions that a model reads when a task calls for them.
//!
//! A skill is a folder with a `SKILL.md`, as the Agent Skills specification describes it. The file
//! begins with a name and a description between two lines of `---`, which is its *front matter*.
//!
//! ```
//! use minidsh_skills::{Origin, Skills};
//!
//! # let project = tempfile::tempdir()?;
//! let folder = project.path().join(".agents/skills");
//! std::fs::create_dir_all(folder.join("tea"))?;
//! let text = "---\nname: tea\ndescription: Use when: someone is thirsty\n---\nBoil $ARGUMENTS.";
//! std::fs::write(folder.join("tea/SKILL.md"), text)?;
//!
//! // Mount this as a plugin, and let the agent's file system read `skills.folders()`.
//! let skills = Skills::new(project.path()).with_folder(&folder, Origin::Project(project.path()));
//!
//! let tea = &skills.all()[0];
//! assert_eq!(tea.description(), "Use when: someone is thirsty");
//! assert!(tea.prompt("two cups").ends_with("Boil two cups."));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The commands and the agent files of other harnesses have the same form. [`Documents`] reads a
//! folder of those.
//!
//! # What the model sees
//!
//! Each skill's name, description and path, in the system prompt. It reads the rest with its own
//! tools. If a compaction replaces a skill that it has read, it is given that text again.
//!
//! # Limits
//!
//! - The files are read once, from the local disk. Each may be 1 MiB.
//! - Front matter is read as keys with a text or a list, which is all that these files use of YAML.
//! - `allowed-tools` allows nothing, and a command in a text, such as ``!`git diff` ``, is not run.

mod arguments;
mod document;
mod front_matter;
mod in_use;
mod skills;

pub use document::{Document, Documents, Origin};
pub use skills::{Skill, Skills};

pub use minidsh_context as context;
