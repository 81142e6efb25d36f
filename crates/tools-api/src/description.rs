//! How a tool describes one of its calls for people, so that no front end has to know it by name.

use serde_json::Value;

/// The arguments that tend to say most about a call, the most telling first.
const TELLING_ARGUMENTS: [&str; 4] = ["command", "pattern", "path", "prompt"];

/// What sort of thing a call does. A front end may choose an icon or a layout by it.
///
/// It grants nothing: guards judge a call by its [`Intent`](crate::Intent).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallKind {
    /// It reads a file.
    Read,
    /// It makes or changes a file.
    Edit,
    /// It looks for files or text.
    Search,
    /// It runs a command.
    Execute,
    /// It hands work to another agent.
    Delegate,
    /// Anything else, or the tool does not say.
    Other,
}

/// The form of the text that [`Tool::preview`](crate::Tool::preview) gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PreviewForm {
    /// A unified diff of the call's [file](CallDescription::file).
    Diff,
    /// A shell command.
    Command,
    /// What the agent means to do, in Markdown. The call's [subject](CallDescription::subject) is that too.
    Plan,
}

/// Which later calls of the same tool a person approves by answering "always".
///
/// A front end remembers the tool's name with the scope, and does not ask again about a call for
/// which both are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ApprovalScope {
    /// Every call of the tool.
    EveryCall,
    /// Only calls that run exactly this command.
    Command(String),
}

/// A call as people are shown it. [`Tool::describe`](crate::Tool::describe) gives one.
///
/// Its texts come from the model's arguments, whole and unescaped. Whoever prints them cuts them to
/// length and escapes control characters. The model never sees a description, and none is logged.
///
/// A tool starts from the [guess](Self::guess) and corrects what it knows better:
///
/// ```
/// use minidsh_tools_api::{CallDescription, CallKind, serde_json::json};
///
/// let args = json!({"query": "overdue invoices", "limit": 10});
/// assert_eq!(CallDescription::guess(&args).subject(), None);
///
/// let description = CallDescription::guess(&args)
///     .with_kind(CallKind::Search)
///     .with_subject(args["query"].as_str());
/// assert_eq!(description.subject(), Some("overdue invoices"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallDescription {
    kind: CallKind,
    subject: Option<String>,
    file: Option<String>,
    folder: Option<String>,
    preview_form: Option<PreviewForm>,
    approval_scope: ApprovalScope,
}

impl CallDescription {
    /// What can be told without the tool, as by a program that has only a log.
    ///
    /// The subject is the first of the arguments `command`, `pattern`, `path` and `prompt` that is
    /// a string, and the file is the argument `path`. The kind is [`CallKind::Other`], the preview
    /// has no known form, and "always" covers [every call](ApprovalScope::EveryCall).
    pub fn guess(args: &Value) -> Self {
        let subject = TELLING_ARGUMENTS.iter().find_map(|name| args[name].as_str());
        CallDescription {
            kind: CallKind::Other,
            subject: subject.map(str::to_owned),
            file: args["path"].as_str().map(str::to_owned),
            folder: None,
            preview_form: None,
            approval_scope: ApprovalScope::EveryCall,
        }
    }

    /// For a tool that does not describe its calls. Users replace the usual tools with their own
    /// under the same names, and "always" for their `shell` must still cover one command only.
    pub(crate) fn by_usual_name(name: &str, args: &Value) -> Self {
        let (kind, subject) = match name {
            "read_file" => (CallKind::Read, args["path"].as_str()),
            "write_file" | "edit_file" => (CallKind::Edit, args["path"].as_str()),
            "glob" | "grep" => (CallKind::Search, args["pattern"].as_str()),
            "shell" => (CallKind::Execute, args["command"].as_str()),
            "task" => (CallKind::Delegate, args["prompt"].as_str()),
            _ => return Self::guess(args),
        };
        let description = Self::guess(args).with_kind(kind).with_subject(subject);
        if kind != CallKind::Execute {
            return description;
        }
        let scope = ApprovalScope::Command(subject.unwrap_or_default().to_owned());
        description.with_preview_form(PreviewForm::Command).with_approval_scope(scope)
    }

    /// Sets the [kind](Self::kind).
    #[must_use]
    pub fn with_kind(self, kind: CallKind) -> Self {
        CallDescription { kind, ..self }
    }

    /// Sets the [subject](Self::subject), or clears it.
    #[must_use]
    pub fn with_subject(self, subject: Option<&str>) -> Self {
        CallDescription { subject: subject.map(str::to_owned), ..self }
    }

    /// Sets the [file](Self::file), or clears it.
    #[must_use]
    pub fn with_file(self, file: Option<&str>) -> Self {
        CallDescription { file: file.map(str::to_owned), ..self }
    }

    /// Sets the [folder](Self::folder), or clears it.
    #[must_use]
    pub fn with_folder(self, folder: Option<&str>) -> Self {
        CallDescription { folder: folder.map(str::to_owned), ..self }
    }

    /// Sets the [form of the preview](Self::preview_form).
    #[must_use]
    pub fn with_preview_form(self, form: PreviewForm) -> Self {
        CallDescription { preview_form: Some(form), ..self }
    }

    /// Sets [what "always" covers](Self::approval_scope).
    #[must_use]
    pub fn with_approval_scope(self, approval_scope: ApprovalScope) -> Self {
        CallDescription { approval_scope, ..self }
    }

    /// What sort of thing the call does.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// What goes in the call's title: its path, pattern, command or prompt.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }

    /// The file that the call is about, or the folder that it searches. It is not resolved, so it
    /// is usually relative to the workspace.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The folder that the call's command runs in, as it was written. None for the workspace.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    /// The form of the call's preview. None if it has no preview, or the tool does not say.
    pub fn preview_form(&self) -> Option<PreviewForm> {
        self.preview_form
    }

    /// What a person approves by answering "always" about this call.
    pub fn approval_scope(&self) -> &ApprovalScope {
        &self.approval_scope
    }
}
