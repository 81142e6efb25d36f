//! Telling the model what has happened outside the conversation.

use crate::{AgentError, BeforeRequest};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Event, Playback, Record, SessionContext, State};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

/// Before each step's request, appends the events that `gather` gives for the agent whose context
/// it gets. Use it for facts about the machine, such as that a job has ended.
///
/// It differs from a plain [`BeforeRequest`] handler in two ways:
///
/// - A step that is taken up again gets nothing, so its request is the one that may have been sent
///   before. `gather` should look in the log for what it has yet to tell.
/// - A replay does not call `gather`. It takes the recorded messages for which `is_own` holds.
pub fn tell_news<F>(
    ctx: &Context,
    is_own: fn(&Event) -> bool,
    gather: impl Fn(Context) -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<Vec<Event>, AgentError>> + Send + 'static,
{
    mount(ctx, Moment::BeforeOtherHandlers, is_own, gather);
}

/// Like [`tell_news`], but after the handlers that are mounted later have run.
///
/// Mount it before compaction, to give the model again what a summary has just replaced.
pub fn remind<F>(
    ctx: &Context,
    is_own: fn(&Event) -> bool,
    gather: impl Fn(Context) -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<Vec<Event>, AgentError>> + Send + 'static,
{
    mount(ctx, Moment::AfterOtherHandlers, is_own, gather);
}

/// How many bytes one plugin may [`remind`] the model of: about an eighth of the window. More would
/// bring on the next compaction.
pub fn room_for_reminders(state: &State) -> usize {
    let Some(window_tokens) = state.config().context_window else { return usize::MAX };
    // A token is about four bytes.
    window_tokens as usize / 2
}

/// Whether the model still sees a message that is exactly `text`.
pub fn is_in_sight(state: &State, text: &str) -> bool {
    state.surface().messages().iter().any(|message| message.content == text)
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    BeforeOtherHandlers,
    AfterOtherHandlers,
}

fn mark_as_reminders(events: &mut [Event]) {
    for event in events {
        if let Event::UserMessage(message) = event {
            message.reminder = true;
        }
    }
}

fn mount<F>(
    ctx: &Context,
    moment: Moment,
    is_own: fn(&Event) -> bool,
    gather: impl Fn(Context) -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<Vec<Event>, AgentError>> + Send + 'static,
{
    // The sessions whose open step began under this handler, and has not been through it.
    let fresh = Arc::new(Mutex::new(HashSet::new()));
    let for_records = fresh.clone();
    ctx.on(move |record: &Record, emitter| {
        if let Event::StepStart(_) = record.event
            && let Ok(session) = emitter.session()
        {
            for_records.lock().unwrap_or_else(PoisonError::into_inner).insert(session.id().clone());
        }
    });

    let gather = Arc::new(gather);
    ctx.around(BeforeRequest, move |header, next| {
        let fresh = fresh.clone();
        let gather = gather.clone();
        async move {
            let agent = next.context().clone();
            let session = agent.session()?;
            let is_fresh =
                fresh.lock().unwrap_or_else(PoisonError::into_inner).remove(session.id());
            let tell = async || -> Result<(), AgentError> {
                let mut news = match agent.get::<dyn Playback>() {
                    Ok(playback) => playback.take(session.id(), is_own),
                    Err(_) if is_fresh => gather(agent.clone()).await?,
                    Err(_) => Vec::new(),
                };
                if moment == Moment::AfterOtherHandlers {
                    mark_as_reminders(&mut news);
                }
                if !news.is_empty() {
                    session.append_all(news).await?;
                }
                Ok(())
            };
            if moment == Moment::BeforeOtherHandlers {
                tell().await?;
            }
            let header = next.run(header).await?;
            // A handler may have ended the turn, and then no request follows.
            if moment == Moment::AfterOtherHandlers && session.state().cancel().is_none() {
                tell().await?;
            }
            Ok(header)
        }
    });
}
