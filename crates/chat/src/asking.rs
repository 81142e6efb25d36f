//! A turn that waits for the person: its choices, and when a key counts as one of them.
//!
//! Keys that were meant for a message must never answer. So the choices **open** only once they have
//! been on the screen for a moment in which no key came, and the input box is empty. Until then, keys
//! go to the box. And a choice's key counts only if no other follows at once, since "also…" is no "always".

use crate::approval::Grants;
use crate::question;
use crate::row::{Row, style};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use minidsh_agent_api::Agent;
use minidsh_session_api::{ApprovalRequest, Question};
use minidsh_tools_api::{PreviewForm, ToolsContext};
use std::time::{Duration, Instant};

const QUIET_TIME: Duration = Duration::from_millis(300);
/// A key that another follows within this time was the first of a word.
const WORD_TIME: Duration = Duration::from_millis(350);

pub(crate) enum Subject {
    Approval(ApprovalRequest),
    Question { id: String, question: Question },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Choice {
    Yes,
    Always,
    No,
    Edit,
    /// One of a question's choices, by its number.
    Answer(usize),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Stage {
    /// Since when the choices have been on the screen with no key coming, if they have.
    Closed { quiet_since: Option<Instant> },
    /// Nothing is selected at first, so that an Enter alone chooses nothing.
    Open { selected: Option<usize> },
    /// The key of the choice at `place` was pressed, and may yet turn out to begin a word.
    Pressed { place: usize, letter: char, when: Instant },
    /// The input box takes the reason for a no.
    TakingReason,
    /// The input box holds the call's argument of this name.
    Editing(String),
}

/// What became of a key.
#[derive(Debug, PartialEq)]
pub(crate) enum KeyOutcome {
    Taken,
    Chose(Choice),
    /// It is to be typed, after any letter that had been held back.
    ForTheBox(Option<char>),
}

pub(crate) struct Asking {
    pub(crate) subject: Subject,
    pub(crate) stage: Stage,
    /// When the session's time limit ends the wait.
    pub(crate) deadline: Option<Instant>,
    choices: Vec<OfferedChoice>,
}

/// A choice as it is shown.
struct OfferedChoice {
    /// The key that picks it, if one does.
    key: Option<char>,
    choice: Choice,
    label: String,
}

fn choices_for_approval(agent: &Agent, request: &ApprovalRequest) -> Vec<OfferedChoice> {
    let offer = |key, choice, label| OfferedChoice { key: Some(key), choice, label };
    let description = agent.context().describe_call(&request.name, &request.args);
    // A long plan has scrolled away what a yes leads to.
    let yes = match description.preview_form() {
        Some(PreviewForm::Plan) => format!("Yes: {}", request.reason),
        _ => "Yes".to_owned(),
    };

    let mut choices = vec![offer('y', Choice::Yes, yes)];
    if let Some(covered) = Grants::offer(agent, request) {
        choices.push(offer('a', Choice::Always, format!("Always, for {covered}")));
    }
    choices.push(offer('n', Choice::No, "No, and say why".to_owned()));
    choices.push(offer('e', Choice::Edit, "Edit it first".to_owned()));
    choices
}

fn choices_for_question(question: &Question) -> Vec<OfferedChoice> {
    let labels = question::choices(question);
    // With ten or more, a digit may be only the start of a number.
    let has_keys = labels.len() < 10;
    let mut choices = Vec::new();
    for (label, number) in labels.into_iter().zip(1..) {
        let key = if has_keys { char::from_digit(number as u32, 10) } else { None };
        choices.push(OfferedChoice { key, choice: Choice::Answer(number), label });
    }
    choices
}

impl Asking {
    pub(crate) fn new(agent: &Agent, subject: Subject) -> Asking {
        let choices = match &subject {
            Subject::Approval(request) => choices_for_approval(agent, request),
            Subject::Question { question, .. } => choices_for_question(question),
        };
        let limit = agent.session().state().config().limits.time_ms.map(Duration::from_millis);
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        Asking { subject, stage: Stage::Closed { quiet_since: None }, deadline, choices }
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Closed { .. })
    }

    /// Whether its stage changes with time alone.
    pub(crate) fn is_timed(&self) -> bool {
        self.deadline.is_some()
            || matches!(self.stage, Stage::Closed { .. } | Stage::Pressed { .. })
    }

    pub(crate) fn is_question(&self) -> bool {
        matches!(self.subject, Subject::Question { .. })
    }

    /// Whether the text in the input box is for this, and no message.
    pub(crate) fn owns_the_box(&self) -> bool {
        match self.stage {
            Stage::Closed { .. } => false,
            Stage::Open { .. } | Stage::Pressed { .. } => self.is_question(),
            Stage::TakingReason | Stage::Editing(_) => true,
        }
    }

    /// Call it whenever the choices are on the screen and the input box is empty.
    pub(crate) fn note_quiet(&mut self, now: Instant) {
        if let Stage::Closed { quiet_since } = &mut self.stage
            && now.duration_since(*quiet_since.get_or_insert(now)) >= QUIET_TIME
        {
            self.stage = Stage::Open { selected: None };
        }
    }

    /// Call it whenever a key or a paste goes to the input box.
    pub(crate) fn note_typing(&mut self) {
        if !self.owns_the_box() {
            self.stage = Stage::Closed { quiet_since: None };
        }
    }

    /// Takes a key that came while the input box was empty.
    pub(crate) fn on_key(&mut self, key: KeyEvent, now: Instant) -> KeyOutcome {
        let count = self.choices.len();
        let selected = match self.stage {
            Stage::Open { selected } if count > 0 => selected,
            Stage::Pressed { place, letter, .. } => {
                self.stage = Stage::Open { selected: None };
                return match key.code {
                    KeyCode::Enter => KeyOutcome::Chose(self.choices[place].choice.clone()),
                    _ => KeyOutcome::ForTheBox(Some(letter)),
                };
            }
            _ => return KeyOutcome::ForTheBox(None),
        };
        let is_bare = key.modifiers.difference(KeyModifiers::SHIFT).is_empty();
        self.stage = match (key.code, selected) {
            (KeyCode::Enter, Some(place)) => {
                return KeyOutcome::Chose(self.choices[place].choice.clone());
            }
            (KeyCode::Down, _) => {
                Stage::Open { selected: Some(selected.map_or(0, |place| (place + 1) % count)) }
            }
            (KeyCode::Up, _) => {
                Stage::Open { selected: Some((selected.unwrap_or(0) + count - 1) % count) }
            }
            (KeyCode::Char(letter), _) if is_bare => {
                let pressed = Some(letter.to_ascii_lowercase());
                match self.choices.iter().position(|offered| offered.key == pressed) {
                    Some(place) => Stage::Pressed { place, letter, when: now },
                    None => return KeyOutcome::ForTheBox(None),
                }
            }
            _ => return KeyOutcome::ForTheBox(None),
        };
        KeyOutcome::Taken
    }

    /// The choice whose key was pressed, once no other key has followed.
    pub(crate) fn take_settled_choice(&mut self, now: Instant) -> Option<Choice> {
        let Stage::Pressed { place, when, .. } = self.stage else { return None };
        if now.duration_since(when) < WORD_TIME {
            return None;
        }
        self.stage = Stage::Open { selected: None };
        Some(self.choices[place].choice.clone())
    }

    /// What the empty input box says.
    pub(crate) fn hint(&self) -> &'static str {
        match self.stage {
            Stage::Closed { .. } | Stage::Pressed { .. } => "",
            Stage::Open { .. } if self.is_question() => "type your answer · esc cancels",
            Stage::Open { .. } => "press a key · esc cancels",
            Stage::TakingReason => "why not? enter alone says no",
            Stage::Editing(_) => "",
        }
    }

    pub(crate) fn rows(&self, columns: usize, has_draft: bool) -> Vec<Row> {
        let selected = match self.stage {
            Stage::Open { selected } => selected,
            Stage::Pressed { place, .. } => Some(place),
            Stage::Closed { .. } => None,
            Stage::TakingReason => return Row::lines(style::WARNING, "No. The model is told why:"),
            Stage::Editing(_) => {
                return Row::lines(style::WARNING, "Enter runs this · esc goes back");
            }
        };
        let mut rows = Vec::new();
        for (place, offered) in self.choices.iter().enumerate() {
            let is_selected = selected == Some(place);
            let key = offered.key.map_or_else(|| (place + 1).to_string(), String::from);
            let key_style = if self.is_closed() { style::DIM } else { style::WARNING.bold() };
            let label_style = if is_selected { style::ACCENT.bold() } else { style::PLAIN };
            let pointer = if is_selected { '›' } else { ' ' };
            let mark = Row::new(key_style, &format!("{pointer} {key}  "));
            rows.extend(Row::new(label_style, &offered.label).hanging_from(&mark, columns));
        }
        if self.is_closed() && has_draft {
            rows.push(Row::new(style::WARNING, "Send or clear your message first."));
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn approval() -> Asking {
        Asking {
            subject: Subject::Approval(ApprovalRequest::new("call_1", "tool", json!({}))),
            stage: Stage::Closed { quiet_since: None },
            deadline: None,
            choices: vec![OfferedChoice {
                key: Some('y'),
                choice: Choice::Yes,
                label: String::new(),
            }],
        }
    }

    fn press(asking: &mut Asking, code: KeyCode, now: Instant) -> KeyOutcome {
        asking.on_key(code.into(), now)
    }

    #[test]
    fn a_key_answers_only_after_a_quiet_moment() {
        let shown = Instant::now();
        let mut asking = approval();
        asking.note_quiet(shown);
        assert_eq!(press(&mut asking, KeyCode::Char('y'), shown), KeyOutcome::ForTheBox(None));

        asking.note_typing();
        asking.note_quiet(shown + QUIET_TIME);
        assert!(asking.is_closed(), "typing begins the wait anew");

        let now = shown + 2 * QUIET_TIME;
        asking.note_quiet(now);
        assert_eq!(press(&mut asking, KeyCode::Enter, now), KeyOutcome::ForTheBox(None));
        assert_eq!(press(&mut asking, KeyCode::Char('y'), now), KeyOutcome::Taken);
        assert_eq!(asking.take_settled_choice(now), None);
        assert_eq!(asking.take_settled_choice(now + WORD_TIME), Some(Choice::Yes));
    }

    #[test]
    fn the_first_letter_of_a_word_answers_nothing() {
        let now = Instant::now();
        let mut asking = Asking { stage: Stage::Open { selected: None }, ..approval() };
        press(&mut asking, KeyCode::Char('Y'), now);
        assert_eq!(press(&mut asking, KeyCode::Char('o'), now), KeyOutcome::ForTheBox(Some('Y')));
        assert_eq!(asking.take_settled_choice(now + WORD_TIME), None);
    }
}
