//! How the session stands, in a few words.

use crate::row::{Row, style};
use minidsh_agent_api::Agent;
use minidsh_agent_api::front_end::{Control, ControlKind, FrontEndContext, StatusItem};
use minidsh_session_api::{EndReason, State};
use std::sync::Arc;

const SEPARATOR: &str = " · ";

/// The status line: the model, the mode, the window, the cost, and what plugins add.
pub(crate) fn line(agent: &Agent, next_mode: Option<&str>, columns: usize) -> Row {
    let state = agent.session().state();
    let config = state.config();
    let mut facts = Row::default();
    if let Some(control) = mode_control(agent) {
        facts.push(style::DIM, SEPARATOR);
        facts.push(style::ACCENT, &control.current(agent));
    }
    if let Some(mode) = next_mode {
        facts.push(style::WARNING, &format!(" → {mode}"));
    }
    let mut others = Vec::new();
    others.extend(window_used(&state).map(|used| format!("{used}% full")));
    others.extend(config.prices.map(|_| format!("${:.2}", state.spent().cost)));
    others.extend(items(agent));
    for fact in others {
        facts.push(style::DIM, &format!("{SEPARATOR}{fact}"));
    }

    // On a narrow screen the model's name gives way, since it is what changes least.
    let effort = config.model.reasoning_effort.as_deref().unwrap_or_default();
    let model = Row::new(style::DIM, format!("  {} {effort}", config.model.name).trim_end());
    model.clipped(columns.saturating_sub(facts.width()).max(1)).followed_by(facts)
}

/// What plugins have to say.
pub(crate) fn items(agent: &Agent) -> Vec<String> {
    agent.context().all::<dyn StatusItem>().iter().filter_map(|item| item.text(agent)).collect()
}

pub(crate) fn mode_control(agent: &Agent) -> Option<Arc<dyn Control>> {
    agent.context().control_of(ControlKind::Mode)
}

/// Tokens, cache hits, cost, and how full the window is.
pub fn usage(state: &State) -> String {
    let spent = state.spent();
    let input = spent.usage.input_tokens;
    let output = spent.usage.output_tokens;
    let cached = percent(spent.usage.cache_read_tokens, input);

    let mut line = format!("{input} tokens in ({cached}% cached), {output} out");
    if state.config().prices.is_some() {
        line += &format!(", cost {:.4}", spent.cost);
    }
    if let Some(used) = window_used(state) {
        line += &format!(", window {used}% full");
    }
    line
}

/// Why the last turn stopped, if a plugin stopped it and said why. Its bare reason would name
/// another cause.
pub fn cause_of_stop(state: &State) -> Option<String> {
    let cancel = state.last_turn()?.cancel.as_ref()?;
    if !matches!(cancel.reason, EndReason::Stuck | EndReason::Refused) {
        return None;
    }
    let detail = cancel.detail.as_ref()?;
    Some(format!("stopped: {detail}"))
}

fn window_used(state: &State) -> Option<f64> {
    let (_, tokens) = state.surface().measured()?;
    Some(percent(tokens, state.config().context_window?))
}

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 * 100.0 / whole.max(1) as f64).round()
}
