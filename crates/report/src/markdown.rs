//! The Markdown page.
//!
//! The log's words enter it only through `code_span` and `code_block`, which they cannot break out of.

use crate::call::{Approval, Call};
use crate::explain::Explanation;
use crate::note::Note;
use crate::outline::{Item, Outline};
use crate::parts::{Part, parts};
use crate::standing::Standing;
use crate::step::Step;
use crate::{summary, words};
use minidsh_message::Block;
use minidsh_session_api::RequestHeader;
use serde_json::json;

pub(crate) fn page(outline: &Outline) -> String {
    let mut page = Page::default();
    page.summary(outline);
    page.standing(&Standing::of(outline));
    for item in &outline.items {
        page.item(outline, item);
    }
    if outline.has_open_turn() {
        page.paragraph("*The turn is still open*");
    }
    page.paragraph("## Where the money went");
    page.code_block("text", &Explanation::of(outline).to_string());
    page.markdown
}

#[derive(Default)]
struct Page {
    markdown: String,
}

impl Page {
    fn summary(&mut self, outline: &Outline) {
        self.paragraph(format!("# Session {}", code_span(outline.session_id())));
        let mut list = Vec::new();
        for fact in summary::facts(outline) {
            list.push(format!("- {}: {}", fact.label, code_span(&fact.text)));
        }
        for total in summary::totals(outline) {
            list.push(format!("- {}: {}", total.label, total.text));
        }
        self.paragraph(list.join("\n"));
    }

    fn standing(&mut self, standing: &Standing) {
        self.paragraph(format!("**{}**", standing.headline));
        self.code_block("text", &standing.details.join("\n"));
        self.labelled_block("To go on", "sh", &standing.commands.join("\n"));
    }

    fn item(&mut self, outline: &Outline, item: &Item) {
        match item {
            Item::Turn(turn) => {
                let suffix = if outline.is_undone(turn.seq) { " (rewound)" } else { "" };
                self.paragraph(format!("## {}{suffix}", turn.title()));
            }
            Item::Input { seq, message } => {
                self.paragraph(format!("**Message #{seq}**, from {}", code_span(&message.source)));
                self.content(&message.content, &message.blocks);
            }
            Item::Header(header) => self.header(header),
            Item::Step(step) => self.step(step),
            Item::Note(note) => self.note(note),
            Item::Ending(ending) => {
                self.paragraph(format!("*{}*", ending.title()));
                if let Some(detail) = &ending.detail {
                    self.code_block("text", detail);
                }
            }
        }
    }

    fn header(&mut self, header: &RequestHeader) {
        self.labelled_block("**System prompt** from here on", "text", &header.system);
        let model_and_tools = json!({"model": header.model, "tools": header.tools}).to_string();
        self.labelled_block("**Model and tools** from here on", "json", &model_and_tools);
    }

    fn step(&mut self, step: &Step) {
        self.paragraph(format!("### Step {}", step.number));
        self.paragraph(step_facts(step));
        if let Some(reply) = &step.reply {
            let model = code_span(&reply.event.model);
            self.paragraph(format!("**Message #{}**, from the model {model}", reply.seq));
            self.content(&reply.event.content, &reply.event.blocks);
        }
        if let Some(error) = step.error {
            self.code_block("text", &error.to_string());
        }
        for group in step.concurrent_groups() {
            if group.len() > 1 {
                self.paragraph(format!("The next {} calls ran side by side.", group.len()));
            }
            for call in group {
                self.call(call);
            }
        }
        for note in &step.notes {
            self.note(note);
        }
    }

    fn call(&mut self, call: &Call) {
        self.paragraph(call_heading(call));
        for arguments in call.arguments() {
            self.labelled_block(&arguments.label, "json", &arguments.text);
        }
        for approval in &call.approvals {
            self.approval(call, approval);
        }
        if let Some(what) = &call.waited_for {
            self.labelled_block("Waited for", "text", what);
        }
        if let Some(subagent) = &call.subagent {
            self.subagent(subagent);
        }
        if let Some(diff) = call.diff() {
            self.code_block("diff", diff);
        }
        if let Some(result) = &call.result {
            // In the conversation a result goes by the number of its call.
            self.paragraph(format!("**Message #{}**, its result", call.seq));
            self.content(&result.event.result, &result.event.blocks);
        }
    }

    fn subagent(&mut self, subagent: &Outline) {
        let id = code_span(subagent.session_id());
        self.paragraph(format!("*The calls of its subagent* {id}"));
        for call in subagent.steps().flat_map(|step| &step.calls) {
            self.call(call);
        }
        self.paragraph(format!("*End of the subagent* {id}"));
    }

    fn approval<'a>(&mut self, call: &Call<'a>, approval: &Approval<'a>) {
        let request = approval.request;
        let tool = code_span(&request.name);
        let mut line = format!("**{}**: {tool}", approval.verdict());
        if !request.reason.is_empty() {
            line += &format!(", asked because {}", code_span(&request.reason));
        }
        self.paragraph(line);
        if request.args != call.called.args {
            self.labelled_block("Arguments shown", "json", &words::json(&request.args));
        }
        if let Some(preview) = call.preview(approval) {
            self.labelled_block("Preview", "text", preview);
        }
        if let Some(remark) = approval.remark() {
            self.labelled_block("Reason given", "text", remark);
        }
    }

    fn note(&mut self, note: &Note) {
        let subject = code_span(note.subject.as_deref().unwrap_or_default());
        self.paragraph(format!("*{}* {subject}", note.title));
        for detail in &note.details {
            self.paragraph(&detail.label);
            self.code_block("text", &detail.text);
        }
    }

    fn content(&mut self, text: &str, blocks: &[Block]) {
        for part in parts(text, blocks) {
            match part {
                Part::Text(text) => self.code_block("text", text),
                Part::Reasoning(text) => {
                    self.labelled_block("Reasoning", "text", text);
                    self.paragraph("End of the reasoning");
                }
                Part::Image { media_type, .. } => {
                    self.paragraph(format!("An image, {}", code_span(media_type)));
                }
                Part::Opaque(_) => {}
            }
        }
    }

    /// Adds `label` and a code block, unless `text` is empty.
    fn labelled_block(&mut self, label: &str, language: &str, text: &str) {
        if text.is_empty() {
            return;
        }
        self.paragraph(label);
        self.code_block(language, text);
    }

    /// Adds a code block, unless `text` is empty.
    fn code_block(&mut self, language: &str, text: &str) {
        if text.is_empty() {
            return;
        }
        let fence = unmatched_backticks(text, 3);
        let body = text.strip_suffix('\n').unwrap_or(text);
        self.paragraph(format!("{fence}{language}\n{body}\n{fence}"));
    }

    fn paragraph(&mut self, markdown: impl AsRef<str>) {
        if !self.markdown.is_empty() {
            self.markdown.push('\n');
        }
        // An empty span at the end of a line leaves a space behind.
        self.markdown.push_str(markdown.as_ref().trim_end_matches(' '));
        self.markdown.push('\n');
    }
}

/// Such as `5 messages sent · 4,310 in, 42% cached, 184 out · 6.4 s`.
fn step_facts(step: &Step) -> String {
    let mut facts = vec![format!("{} sent", words::count(step.request.message_count, "message"))];
    facts.extend(step.spending());
    facts.push(words::elapsed(step.start_time, step.end_time));
    if let Some(shortfall) = step.shortfall() {
        facts.push(shortfall.to_owned());
    }
    facts.join(" · ")
}

fn call_heading(call: &Call) -> String {
    let tool = code_span(&call.called.name);
    let subject = code_span(&call.subject());
    let outcome = code_span(&call.outcome());
    match call.duration() {
        Some(duration) => format!("#### {tool} {subject}: {outcome}, {duration}"),
        None => format!("#### {tool} {subject}: {outcome}"),
    }
}

/// `text` as a code span on one line. Markdown has no empty span, so an empty text gives nothing.
fn code_span(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let fence = unmatched_backticks(text, 1);
    // A backtick at either end of the text would otherwise join the fence.
    let padding = if text.contains('`') { " " } else { "" };
    let line = text.replace('\n', " ");
    format!("{fence}{padding}{line}{padding}{fence}")
}

/// At least `minimum` backticks, and more than `text` has in a row, so that it cannot close them.
fn unmatched_backticks(text: &str, minimum: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(minimum.max(longest_run + 1))
}
