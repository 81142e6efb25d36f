//! All that the log says about one step: a request to the model, its reply, and the reply's calls.

use crate::bill::Bill;
use crate::call::{Call, Logged};
use crate::note::Note;
use crate::words;
use minidsh_llm_api::{ModelError, StopReason, Usage};
use minidsh_session_api::{AssistantMessage, Event, Record, RequestContext, SessionConfig};

/// What a step's request was made of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    /// The header in force, counted from 1. It is 0 if none had been logged.
    pub(crate) header: usize,
    /// The index of the view that holds its messages.
    pub(crate) view: usize,
    pub(crate) message_count: usize,
    pub(crate) context_window: Option<u64>,
}

pub(crate) struct Step<'a> {
    /// Counts from 1, through the whole session.
    pub(crate) number: u64,
    pub(crate) seq: u64,
    pub(crate) start_time: u64,
    /// The time of its last record before its end.
    pub(crate) end_time: u64,
    /// Whether the conversation was compacted since the request before this one.
    pub(crate) follows_compaction: bool,
    /// Likewise for a rewind.
    pub(crate) follows_rewind: bool,
    pub(crate) request: Request,
    /// What plugins gave the model for this request only.
    pub(crate) context: Vec<&'a RequestContext>,
    /// The settings in force, which hold the prices.
    pub(crate) config: Option<&'a SessionConfig>,
    pub(crate) bill: Bill,
    pub(crate) reply: Option<Logged<'a, AssistantMessage>>,
    pub(crate) error: Option<&'a ModelError>,
    pub(crate) calls: Vec<Call<'a>>,
    /// What else was logged after its reply.
    pub(crate) notes: Vec<Note>,
}

impl<'a> Step<'a> {
    pub(crate) fn new(number: u64, start: &Record) -> Self {
        Step {
            number,
            seq: start.seq,
            start_time: start.time,
            end_time: start.time,
            follows_compaction: false,
            follows_rewind: false,
            request: Request::default(),
            context: Vec::new(),
            config: None,
            bill: Bill::default(),
            reply: None,
            error: None,
            calls: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Takes in a record that was logged while the step was open.
    pub(crate) fn follow(&mut self, record: &'a Record) {
        self.end_time = record.time;
        match &record.event {
            Event::AssistantMessage(reply) => self.reply = Some(Logged::new(record, reply)),
            Event::RequestContext(context) => self.context.push(context),
            Event::RequestError(failed) => self.error = Some(&failed.error),
            Event::ToolCalled(called) => self.calls.push(Call::new(record.seq, called)),
            event => {
                if let Some(id) = Call::id_in(event)
                    && let Some(call) = self.calls.iter_mut().find(|call| call.called.id == id)
                {
                    call.follow(record);
                }
            }
        }
    }

    /// Whether its request has had a reply or has failed.
    pub(crate) fn is_answered(&self) -> bool {
        self.reply.is_some() || self.error.is_some()
    }

    /// The tokens of its request and reply. Without a reply they are zero.
    pub(crate) fn usage(&self) -> Usage {
        match &self.reply {
            Some(reply) => reply.event.usage,
            None => Usage::default(),
        }
    }

    /// Such as `4,310 in, 42% cached, 184 out` and `cost 0.0310`.
    pub(crate) fn spending(&self) -> Vec<String> {
        let mut facts = self.bill.facts();
        if self.reply.is_some() {
            facts.insert(0, words::tokens(self.usage()));
        }
        facts
    }

    /// Why its reply is missing or incomplete, if it is.
    pub(crate) fn shortfall(&self) -> Option<&'static str> {
        let Some(reply) = &self.reply else {
            return Some(if self.error.is_some() { "the request failed" } else { "no reply" });
        };
        match reply.event.stop_reason {
            StopReason::MaxTokens => Some("cut off by the output limit"),
            StopReason::Refusal => Some("declined"),
            StopReason::Paused => Some("paused"),
            StopReason::Cancelled => Some("cancelled"),
            _ => None,
        }
    }

    /// Its calls in the order in which they ran, with those that overlapped in one group.
    ///
    /// It goes by the order of the records, which is exact, and not by their times.
    pub(crate) fn concurrent_groups(&self) -> Vec<Vec<&Call<'a>>> {
        let mut calls: Vec<&Call> = self.calls.iter().collect();
        calls.sort_by_key(|call| call.first_seq());

        let mut groups: Vec<Vec<&Call>> = Vec::new();
        let mut never_ran = Vec::new();
        // The `seq` by which all the calls that have started so far had ended.
        let mut busy_until = 0;
        for call in calls {
            if call.start.is_none() {
                never_ran.push(vec![call]);
                continue;
            }
            match groups.last_mut() {
                Some(group) if call.first_seq() < busy_until => group.push(call),
                _ => groups.push(vec![call]),
            }
            busy_until = busy_until.max(call.last_seq());
        }

        groups.append(&mut never_ran);
        groups.sort_by_key(|group| group[0].first_seq());
        groups
    }
}
