//! What the user should hear of, though the work goes on.

use minidsh::tools_mcp::McpProblem;
use minidsh_checkpoints::RewoundFile;
use std::fmt;
use std::path::PathBuf;

/// Something that was ignored, is missing or was mended. It displays as a line for the user.
///
/// [`Coding::on_warning`](crate::Coding::on_warning) receives these. The text may quote a project's
/// files or a server, so escape its control characters before it reaches a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The project's file sets things that only a trusted one may.
    #[non_exhaustive]
    UntrustedProject {
        /// The project's file.
        file: PathBuf,
        /// The keys that did not count.
        ignored: Vec<String>,
    },
    /// This `AGENTS.md` is a link that leads out of the repository.
    InstructionsSkipped(PathBuf),
    /// The sandbox is on and the system cannot give one, for this reason.
    NoSandbox(String),
    /// An MCP server, or one of its tools, cannot be used.
    Mcp(McpProblem),
    /// A rewind that a crash had cut short was finished, and did this.
    RewindFinished(RewoundFile),
    /// What a crash may have left behind could not be removed, for this reason.
    NotCleanedUp(String),
    /// This deny rule names no tool that is on offer.
    NoSuchTool(String),
    /// An allow rule, or a deny rule in an old log, is written as for another tool and is taken
    /// by the letter.
    #[non_exhaustive]
    MisspeltRule {
        /// As it is written.
        rule: String,
        /// What it was probably meant to say.
        meant: Vec<String>,
    },
    /// The sandbox confines writes, but cannot do all else that it should.
    #[non_exhaustive]
    SandboxGaps {
        /// What does not hold.
        gaps: Vec<String>,
        /// Why bubblewrap is not used, if it is not.
        cause: Option<String>,
    },
    /// The open turn was working in this folder, and goes on in the one that the caller chose.
    OtherWorkspace(PathBuf),
    /// The catalogue has the model as retired. This says since when, and which are nearest to it.
    RetiredModel(String),
    /// Reasoning is to be off, and the catalogue says that this model's cannot be.
    AlwaysReasons(String),
    /// What a plugin has said in a [`Notice`](minidsh::agent_api::Notice).
    Notice(String),
    /// A skill, a command, an agent file, a hook or another harness's rule is left out. This says which, and why.
    SetUp(String),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Warning::UntrustedProject { file, ignored } => write!(
                f,
                "{} is not trusted, so it cannot set {}; read it, then run `minidsh trust`",
                file.display(),
                ignored.join(", ")
            ),
            Warning::InstructionsSkipped(file) => {
                write!(f, "{} leads outside the repository, and is not read", file.display())
            }
            Warning::NoSandbox(why) => write!(f, "each command will be asked about: {why}"),
            Warning::RetiredModel(text) | Warning::SetUp(text) | Warning::Notice(text) => {
                f.write_str(text)
            }
            Warning::AlwaysReasons(model) => write!(
                f,
                "{model} always reasons, so its provider may refuse the effort none; low is the least"
            ),
            Warning::Mcp(problem) => problem.fmt(f),
            Warning::RewindFinished(file) => file.fmt(f),
            Warning::NotCleanedUp(why) => write!(f, "cannot clean up after the last run: {why}"),
            Warning::NoSuchTool(rule) => write!(
                f,
                "the deny rule {rule} names no tool on offer; for a command write shell({rule} *), and for a file read({rule})"
            ),
            Warning::MisspeltRule { rule, meant } => {
                write!(
                    f,
                    "the rule {rule} is taken by the letter; did you mean {}?",
                    meant.join(" and ")
                )
            }
            Warning::SandboxGaps { gaps, cause: None } => {
                write!(f, "in the sandbox, {}", gaps.join("; "))
            }
            Warning::SandboxGaps { gaps, cause: Some(cause) } => {
                write!(f, "{cause}, so {}", gaps.join("; "))
            }
            Warning::OtherWorkspace(folder) => {
                write!(
                    f,
                    "the open turn began in {}, and now goes on in another folder",
                    folder.display()
                )
            }
        }
    }
}
