//! Starting turns and commands, and what follows their ends.
//!
//! Each runs as a task. There is at most one turn and one command at a time.

use super::{Conversation, MenuUse, workspace_of};
use crate::activity::{Activity, Detail, ShownCall};
use crate::asking::Stage;
use crate::built_in_commands::EXIT_LINES;
use crate::menu::Picker;
use crate::row::{Row, style};
use crate::shell_line::{self, ShellRun};
use crate::transcript::{diff_rows, output_rows};
use crate::{attachments, status, text};
use minidsh_agent_api::front_end::{Action, Line};
use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_message::media::ImageScaler;
use minidsh_session_api::{EndReason, SessionId};
use minidsh_tools_api::{BoxError, CallKind};
use std::time::Instant;
use tokio::task::{AbortHandle, JoinSet};

const QUOTED_COLUMNS: usize = 60;

pub(super) enum Done {
    Turn(Result<Outcome, BoxError>),
    Command(Result<CommandEnd, BoxError>),
}

pub(super) enum CommandEnd {
    Action(Action),
    ShellLine { run: ShellRun, is_for_model: bool },
    Opened(Agent),
}

#[derive(Default)]
pub(super) struct Work {
    tasks: JoinSet<Done>,
    pub(super) turn_began: Option<Instant>,
    command: Option<RunningCommand>,
    /// The turn has stopped to wait, and the person has not been asked yet.
    pub(super) is_suspended: bool,
}

struct RunningCommand {
    began: Instant,
    task: AbortHandle,
    is_cancellable: bool,
}

impl Work {
    /// Since when something has been running, if anything is.
    pub(super) fn began(&self) -> Option<Instant> {
        self.turn_began.or(self.command.as_ref().map(|command| command.began))
    }

    /// Whether a command runs that a cancel does not end.
    pub(super) fn is_stuck(&self) -> bool {
        self.command.as_ref().is_some_and(|command| !command.is_cancellable)
    }

    /// Waits for a task to end. Gives `None` at once if there is none.
    pub(super) async fn next_done(&mut self) -> Option<Done> {
        let done = match self.tasks.join_next().await? {
            Ok(done) => done,
            Err(lost) => {
                let is_command =
                    self.command.as_ref().is_some_and(|command| command.task.id() == lost.id());
                // A panic's own message has been shown.
                let why = if lost.is_cancelled() { "cancelled" } else { "stopped by a panic" };
                if is_command {
                    Done::Command(Err(why.into()))
                } else {
                    Done::Turn(Err(why.into()))
                }
            }
        };
        match done {
            Done::Turn(_) => self.turn_began = None,
            Done::Command(_) => self.command = None,
        }
        Some(done)
    }

    fn start_turn(
        &mut self,
        turn: impl Future<Output = Result<Outcome, AgentError>> + Send + 'static,
    ) {
        self.turn_began = Some(Instant::now());
        self.is_suspended = false;
        self.tasks.spawn(async move { Done::Turn(turn.await.map_err(BoxError::from)) });
    }

    fn start_command(
        &mut self,
        is_cancellable: bool,
        command: impl Future<Output = Result<CommandEnd, BoxError>> + Send + 'static,
    ) {
        let task = self.tasks.spawn(async move { Done::Command(command.await) });
        self.command = Some(RunningCommand { began: Instant::now(), task, is_cancellable });
    }
}

impl Conversation {
    /// Does what was waiting for the work to stop.
    pub(super) async fn go_on(&mut self) -> std::io::Result<()> {
        self.keep_question_on_time().await?;
        self.apply_settled_mode().await;
        if self.work.is_suspended {
            self.ask_next().await;
        }
        while self.menu.is_none()
            && let Some(place) = self.queued.iter().position(|line| self.can_run(line))
            && let Some(line) = self.queued.remove(place)
        {
            self.submit(line).await;
            self.needs_frame = true;
        }
        Ok(())
    }

    /// Runs a line of the user's, or queues it. A slash command never reaches the model.
    pub(super) async fn submit(&mut self, line: String) {
        if EXIT_LINES.contains(&line.trim().to_lowercase().as_str()) {
            self.is_leaving = true;
        } else if !self.can_run(&line) {
            self.queued.push_back(line);
        } else if let Some(command) = line.strip_prefix('!') {
            self.inbox.show(Activity::Prompt(line.clone()));
            self.run_shell_line(command);
        } else {
            match Line::read(&self.agent, &line) {
                Ok(Line::Command(command, arguments)) => {
                    self.inbox.show(Activity::Prompt(line));
                    let agent = self.agent.clone();
                    self.work.start_command(command.is_cancellable(), async move {
                        Ok(CommandEnd::Action(command.run(&agent, &arguments).await?))
                    });
                }
                Ok(_) => self.send(line).await,
                Err(unknown) => {
                    self.note(style::BAD, &unknown.to_string());
                    self.give_back(&line);
                }
            }
        }
    }

    fn is_in_turn(&self) -> bool {
        self.work.turn_began.is_some() || self.work.is_suspended || self.asking.is_some()
    }

    fn can_run(&self, line: &str) -> bool {
        let is_free = self.work.command.is_none();
        match Line::read(&self.agent, line) {
            _ if line.starts_with('!') => is_free && !self.is_in_turn(),
            Ok(Line::Command(command, _)) => {
                is_free && (command.runs_during_turns() || !self.is_in_turn())
            }
            Ok(_) => is_free || self.is_in_turn(),
            Err(_) => true,
        }
    }

    /// Begins a turn with `message`, or steers the one that is open.
    async fn send(&mut self, message: String) {
        let input = self.input_for(&message).await;
        let Some(input) = self.report(input) else {
            return self.give_back(&message);
        };
        if self.is_in_turn() {
            self.report(self.agent.steer(input).await);
            return;
        }
        let agent = self.agent.clone();
        self.work.start_turn(async move {
            agent.run(input).await?;
            // Steering that came too late has had a turn of its own, which may now wait for the user.
            Outcome::of(&agent.session().state())
        });
    }

    async fn input_for(&mut self, message: &str) -> Result<Input, BoxError> {
        let workspace = workspace_of(&self.agent);
        let scaler = self.agent.context().get::<dyn ImageScaler>().ok();
        let typed = message.to_owned();
        let reading = move || attachments::read_named(&typed, &workspace, scaler.as_deref());
        let attached = tokio::task::spawn_blocking(reading).await??;

        let mut parts = vec![message.trim_end().to_owned()];
        parts.append(&mut self.shell_reports);
        let mut input = Input::new(parts.join("\n\n"));
        for (path, block) in attached {
            self.note(style::DIM, &format!("attached {}", path.display()));
            input = input.with_block(block);
        }
        Ok(input)
    }

    fn run_shell_line(&mut self, line: &str) {
        let command = line.strip_prefix('!').unwrap_or(line).trim().to_owned();
        let is_for_model = !line.starts_with('!');
        let key = (self.agent.session().id().clone(), String::new());
        let call = ShownCall {
            key: key.clone(),
            name: "running".into(),
            subject: String::new(),
            kind: CallKind::Execute,
        };
        self.inbox.show(Activity::CallBegan(call));

        let inbox = self.inbox.clone();
        let agent = self.agent.clone();
        self.work.start_command(true, async move {
            let show = |text| inbox.show(Activity::Progress(key.clone(), text));
            let run = shell_line::run(&agent, &command, show).await?;
            Ok(CommandEnd::ShellLine { run, is_for_model })
        });
    }

    /// Goes on with the open turn.
    pub(super) fn advance(&mut self) {
        let agent = self.agent.clone();
        self.work.start_turn(async move { agent.advance().await });
    }

    /// Esc: goes back a stage in a question, or else stops what is running.
    pub(super) async fn cancel(&mut self) {
        if let Some(asking) = &mut self.asking
            && matches!(asking.stage, Stage::TakingReason | Stage::Editing(_))
        {
            asking.stage = Stage::Open { selected: None };
            self.input.take();
        } else if self.asking.take().is_some() {
            self.report(self.agent.cancel().await);
            self.advance();
        } else if self.work.turn_began.is_some() {
            self.report(self.agent.interrupt().await);
        } else if let Some(command) =
            self.work.command.as_ref().filter(|command| command.is_cancellable)
        {
            command.task.abort();
        }
    }

    pub(super) async fn on_done(&mut self, done: Done) {
        // Its last activity may have come after the loop looked.
        self.show_backlog();
        if self.work.began().is_none() || matches!(done, Done::Turn(_)) {
            self.transcript.settle();
        }
        match done {
            Done::Turn(outcome) => {
                if let Ok(Outcome::Stopped { reason: EndReason::Interrupted, .. }) = outcome {
                    self.withdraw_queued().await;
                }
                self.on_turn_stopped(outcome);
            }
            Done::Command(end) => match self.report(end) {
                Some(CommandEnd::Action(action)) => self.act(action).await,
                Some(CommandEnd::ShellLine { run, is_for_model }) => {
                    self.on_shell_line_ended(&run, is_for_model)
                }
                Some(CommandEnd::Opened(agent)) => self.switch_to(agent).await,
                None => {}
            },
        }
    }

    /// Whoever stops a turn does not want what they had queued behind it to run by itself.
    async fn withdraw_queued(&mut self) {
        for line in std::mem::take(&mut self.queued) {
            self.note(style::DIM, &format!("not run: {}", text::brief(&line, QUOTED_COLUMNS)));
        }
        let state = self.agent.session().state();
        for input in state.queue().filter(|input| input.source.is_none()) {
            if self.report(self.agent.cancel_input(&input.id).await).is_some() {
                self.give_back(&input.content);
            }
        }
    }

    /// Puts a line that was not sent into the input box, after what that holds.
    fn give_back(&mut self, line: &str) {
        let draft = self.input.text();
        self.set_input(format!("{draft}\n{line}").trim_start_matches('\n'));
    }

    fn on_turn_stopped(&mut self, outcome: Result<Outcome, BoxError>) {
        let state = self.agent.session().state();
        match self.report(outcome) {
            // Steering came after the loop had last looked for any.
            Some(Outcome::Done(_)) if state.queue().len() > 0 && !state.queue_held() => {
                self.advance()
            }
            Some(Outcome::Done(_)) => {}
            Some(Outcome::Suspended(_)) => self.work.is_suspended = true,
            Some(Outcome::Idle) => self.note(style::DIM, "nothing is owed"),
            Some(stopped) => {
                let mut why = status::cause_of_stop(&state).unwrap_or_else(|| stopped.to_string());
                let end = state.last_turn().and_then(|turn| turn.end.as_ref());
                if end.is_some_and(|end| end.reason.is_resumable()) {
                    why += " (/resume goes on)";
                }
                self.note(style::WARNING, &why);
            }
            None => self.note(style::DIM, "/resume tries again"),
        }
    }

    fn on_shell_line_ended(&mut self, run: &ShellRun, is_for_model: bool) {
        let title = Row::new(style::BOLD, &format!("!{}", run.command));
        let columns = self.transcript.layout().columns;
        // The user has asked to see it, so it gets as many lines as a failure would.
        let (mut rows, folded) =
            output_rows(title, &run.output, false, Detail::Conversation, columns);
        if let Some(folded) = folded {
            self.transcript.keep_fold(folded);
        }
        if run.exit_status != 0 {
            rows.push(Row::new(style::BAD, &format!("    exit status {}", run.exit_status)));
        }
        if is_for_model {
            self.shell_reports.push(run.as_message());
            rows.push(Row::new(style::DIM, "    (goes with your next message)"));
        }
        self.transcript.add(Activity::Note(rows));
    }

    async fn act(&mut self, action: Action) {
        match action {
            Action::Show(text) => self.note(style::PLAIN, &text),
            Action::ShowDiff(diff) => self.transcript.add(Activity::Note(diff_rows(&diff, true))),
            Action::Choose(menu) => {
                let (preamble, picker) = Picker::of(menu);
                self.inbox.show(Activity::Note(preamble));
                self.menu = Some((picker, MenuUse::Run));
            }
            Action::Prompt(prompt) => self.send(prompt).await,
            Action::Resume | Action::Switch(_) if self.is_in_turn() => {
                self.note(style::BAD, "that cannot be done during a turn");
            }
            Action::Resume => {
                let agent = self.agent.clone();
                self.work.start_turn(async move { agent.resume().await });
            }
            Action::Switch(id) => self.open_session(id),
            other => self.note(style::BAD, &format!("the chat cannot do this: {other:?}")),
        }
    }

    fn open_session(&mut self, id: Option<SessionId>) {
        match &self.opener {
            _ if id.as_ref() == Some(self.agent.session().id()) => {
                self.note(style::DIM, "that is this session")
            }
            Some(open) => {
                let opening = open(self.agent.clone(), id);
                self.work
                    .start_command(false, async move { Ok(CommandEnd::Opened(opening.await?)) });
            }
            None => self.note(style::BAD, "this chat cannot open another session"),
        }
    }
}
