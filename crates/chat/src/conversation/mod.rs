//! A chat that is running: one loop over keys, signals, the agent's activity and the ends of its work.
//!
//! | File | Its part |
//! |---|---|
//! | `keys.rs` | what each key does |
//! | `work.rs` | starting turns and commands, and what follows their ends |
//! | `answers.rs` | approvals and questions |
//! | `mode.rs` | Shift-Tab |
//! | `frame.rs` | what is on the screen |

mod answers;
mod frame;
mod inbox;
mod keys;
mod mode;
mod work;

pub(crate) use inbox::Inbox;

use crate::activity::{self, Activity, Detail};
use crate::approval::Grants;
use crate::asking::Asking;
use crate::built_in_commands;
use crate::chat::Ended;
use crate::input::{Completion, History, InputBox};
use crate::menu::Picker;
use crate::row::style;
use crate::status;
use crate::terminal::{Signal, Signals, Terminal};
use crate::transcript::Transcript;
use anstyle::Style;
use futures_util::future::BoxFuture;
use minidsh_agent_api::{Agent, Notice};
use minidsh_eventbus::EventBus;
use minidsh_fs_api::FsContext;
use minidsh_session_api::SessionId;
use minidsh_tools_api::BoxError;
use mode::PendingMode;
use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::{sleep_until, timeout};
use work::{Done, Work};

/// How long a turn that is cancelled by the chat's end may take to stop.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) type Opener = Box<
    dyn Fn(Agent, Option<SessionId>) -> BoxFuture<'static, Result<Agent, BoxError>> + Send + Sync,
>;

/// What a menu's choice is for.
#[derive(Clone, Copy, PartialEq)]
enum MenuUse {
    Run,
    PutInBox,
}

pub(crate) struct Conversation {
    agent: Agent,
    opener: Option<Opener>,
    grants: Grants,
    work: Work,
    /// Lines that were typed while they could not run.
    queued: VecDeque<String>,
    /// What `!commands` have printed, for the next message.
    shell_reports: Vec<String>,
    asking: Option<Asking>,

    terminal: Terminal,
    signals: Signals,
    inbox: Arc<Inbox>,
    transcript: Transcript,
    input: InputBox,
    history: History,
    completion: Completion,
    menu: Option<(Picker, MenuUse)>,
    next_mode: Option<PendingMode>,
    last_frame: Instant,
    needs_frame: bool,
    /// The last key was a Ctrl-C that had nothing to clear, so another one leaves.
    may_leave: bool,
    is_leaving: bool,
}

impl Conversation {
    pub(crate) fn open(
        agent: Agent,
        inbox: Arc<Inbox>,
        history: History,
        opener: Option<Opener>,
    ) -> io::Result<Conversation> {
        // Caught first, so that no signal finds the terminal raw and no one to put it back.
        let signals = Signals::catch()?;
        let terminal = Terminal::open()?;
        Ok(Conversation {
            opener,
            grants: Grants::default(),
            work: Work::default(),
            queued: VecDeque::new(),
            shell_reports: Vec::new(),
            asking: None,
            transcript: Transcript::new(Detail::Conversation, terminal.screen.paint()),
            terminal,
            signals,
            inbox,
            input: InputBox::new(),
            history,
            completion: Completion::new(workspace_of(&agent)),
            menu: None,
            next_mode: None,
            last_frame: Instant::now(),
            needs_frame: true,
            may_leave: false,
            is_leaving: false,
            agent,
        })
    }

    pub(crate) async fn run(mut self, prompt: Option<String>) -> io::Result<Ended> {
        self.attach();
        if let Some(prompt) = prompt {
            self.submit(prompt).await;
        }
        let ended_by_signal = self.converse().await;
        self.close().await;
        Ok(Ended { session: self.agent.session().id().clone(), by_signal: ended_by_signal? })
    }

    /// Returns when the chat is over, with whether a signal has ended it.
    async fn converse(&mut self) -> io::Result<bool> {
        while !self.is_leaving {
            // While rows are waiting, the end of their turn and its questions wait behind them.
            let has_shown_all = self.inbox.is_empty();
            if has_shown_all {
                self.go_on().await?;
            }
            let next_frame = self.next_frame();
            let frame_is_due = sleep_until(next_frame.unwrap_or_else(Instant::now).into());
            tokio::select! {
                biased;
                signal = self.signals.next() => match signal {
                    Signal::End => return Ok(true),
                    Signal::Continue => self.terminal.take_again()?,
                },
                event = self.terminal.next_event() => self.on_event(event?).await?,
                Some(done) = self.work.next_done(), if has_shown_all => self.on_done(done).await,
                () = frame_is_due, if next_frame.is_some() => {
                    self.draw();
                    continue;
                }
                () = self.inbox.arrival(), if !self.needs_frame => {}
            }
            self.needs_frame = true;
        }
        Ok(false)
    }

    /// Begins to show the agent, with the end of what it has done before.
    fn attach(&mut self) {
        let ctx = self.agent.context();
        let session = self.agent.session();
        let state = session.state();
        built_in_commands::add_to(ctx);
        self.note(style::DIM, &format!("session {} · /help", session.id()));
        for activity in activity::recent(ctx, session.id(), &state) {
            self.inbox.show(activity);
        }
        let is_unfinished = |turn: &minidsh_session_api::Turn| {
            turn.end.as_ref().is_none_or(|end| end.reason.is_resumable())
        };
        if state.last_turn().is_some_and(is_unfinished) && state.waiting().is_empty() {
            self.note(style::WARNING, "That turn is unfinished; /resume goes on with it.");
        }
        self.work.is_suspended = state.is_suspended();

        let inbox = self.inbox.clone();
        activity::watch(ctx, Detail::Conversation, move |activity| inbox.show(activity));
        let inbox = self.inbox.clone();
        ctx.on(move |notice: &Notice, _| inbox.warn(&notice.to_string()));
    }

    async fn switch_to(&mut self, agent: Agent) {
        for item in status::items(&self.agent) {
            self.note(style::WARNING, &format!("ended with that session: {item}"));
        }
        std::mem::replace(&mut self.agent, agent).close().await;
        self.grants = Grants::default();
        self.shell_reports.clear();
        self.completion = Completion::new(workspace_of(&self.agent));
        self.attach();
    }

    async fn close(&mut self) {
        if self.work.turn_began.is_some() {
            // If the log cannot be written, the turn fails by itself.
            _ = self.agent.interrupt().await;
            let turn_ends = async {
                while !matches!(self.work.next_done().await, None | Some(Done::Turn(_))) {}
            };
            _ = timeout(GRACE, turn_ends).await;
        }
        self.agent.close().await;
        self.draw_last_frame();
    }

    fn note(&self, style: Style, text: &str) {
        self.inbox.show(Activity::note(style, text));
    }

    /// Shows the failure, if `result` is one.
    fn report<T>(&self, result: Result<T, impl Into<BoxError>>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error.into(),
        };
        let mut text = error.to_string();
        let mut cause = error.source();
        while let Some(next) = cause {
            text += &format!(": {next}");
            cause = next.source();
        }
        self.note(style::BAD, &text);
        None
    }
}

fn workspace_of(agent: &Agent) -> PathBuf {
    agent.context().fs().map_or_else(|_| ".".into(), |files| files.workspace().to_owned())
}
