//! The Markdown page. The log's words enter it only through `span` and `block`.

use crate::call::{Call, side_by_side};
use crate::outline::{Item, Outline, Step, cut_short, ending};
use crate::{note::Note, words, words::Part};
use minidsh_message::Block;

pub(crate) fn page(outline: &Outline) -> String {
    let mut page = Page(String::new());
    page.say(format!("# Session {}", span(outline.id())));
    let facts = outline.facts().into_iter().map(|(label, text)| (label, span(&text)));
    let lines = facts.chain(outline.totals()).map(|(label, text)| format!("- {label}: {text}"));
    page.say(Vec::from_iter(lines).join("\n"));
    for item in &outline.items {
        match item {
            Item::Turn(turn) => {
                let undone = if outline.is_undone(turn.began.seq) { " (rewound)" } else { "" };
                page.say(format!("## {}{undone}", turn.name()));
            }
            Item::Said(seq, said) => {
                page.say(format!("**Message #{seq}**, from {}", span(&said.source)));
                page.content(&said.content, &said.blocks);
            }
            Item::Header(header) => {
                page.labelled("**System prompt** from here on", "text", &header.system);
                let rest = serde_json::json!({"model": header.model, "tools": header.tools});
                page.labelled("**Model and tools** from here on", "json", &rest.to_string());
            }
            Item::Step(step) => page.step(step),
            Item::Note(note) => page.note(note),
            Item::End(end) => {
                let (how, detail) = ending(end);
                page.say(format!("*{how}*"));
                page.block("text", &detail.unwrap_or_default());
            }
        }
    }
    if outline.state.turn().is_some() {
        page.say("*The turn is still open*");
    }
    page.0
}

struct Page(String);

impl Page {
    fn step(&mut self, step: &Step) {
        self.say(format!("### Step {}", step.number));
        let mut facts = vec![words::count(step.sent.messages, "message") + " sent"];
        facts.extend(step.reply.map(|(_, reply)| words::tokens(reply.usage)));
        facts.push(words::lapse(step.began.time, step.until));
        facts.extend(cut_short(step).map(String::from));
        self.say(facts.join(" · "));
        if let Some((at, reply)) = step.reply {
            self.say(format!("**Message #{}**, from the model {}", at.seq, span(&reply.model)));
            self.content(&reply.content, &reply.blocks);
        }
        step.error.iter().for_each(|error| self.block("text", &error.to_string()));
        for group in side_by_side(&step.calls) {
            if group.len() > 1 {
                self.say(format!("The next {} calls ran side by side.", group.len()));
            }
            group.into_iter().for_each(|call| self.call(call));
        }
        step.notes.iter().for_each(|note| self.note(note));
    }

    fn call(&mut self, call: &Call) {
        let took = call.took().map(|took| format!(", {took}")).unwrap_or_default();
        self.say(format!(
            "#### {} {}: {}{took}",
            span(&call.called.name),
            span(&call.gist()),
            span(&call.outcome())
        ));
        call.arguments().iter().for_each(|(label, json)| self.labelled(label, "json", json));
        for approval in &call.approvals {
            let request = approval.request;
            self.say(format!(
                "**{}**: {} {}",
                approval.verdict(),
                span(&request.name),
                span(&request.reason)
            ));
            if request.args != call.called.args {
                self.labelled("Arguments shown", "json", &words::json(&request.args));
            }
            self.labelled("Preview", "text", call.preview(approval).unwrap_or_default());
            self.labelled("Reason given", "text", approval.remark().unwrap_or_default());
        }
        self.labelled("Waited for", "text", call.waited_for.unwrap_or_default());
        self.block("diff", call.meta("diff").unwrap_or_default());
        if let Some((_, result)) = call.result {
            self.say(format!("**Message #{}**, its result", call.seq));
            self.content(&result.result, &result.blocks);
        }
    }

    fn note(&mut self, note: &Note) {
        self.say(format!("*{}* {}", note.title, span(note.subject.as_deref().unwrap_or_default())));
        for (label, text) in &note.parts {
            self.say(label);
            self.block("text", text);
        }
    }

    fn content(&mut self, text: &str, blocks: &[Block]) {
        for part in words::parts(text, blocks) {
            match part {
                Part::Text(text) => self.block("text", text),
                Part::Reasoning(text) => {
                    self.labelled("Reasoning", "text", text);
                    self.say("End of the reasoning");
                }
                Part::Image { media_type, .. } => {
                    self.say(format!("An image, {}", span(media_type)))
                }
                Part::Opaque(_) => {}
            }
        }
    }

    fn labelled(&mut self, label: &str, language: &str, text: &str) {
        if !text.is_empty() {
            self.say(label);
            self.block(language, text);
        }
    }

    fn block(&mut self, language: &str, text: &str) {
        if !text.is_empty() {
            let fence = ticks(text, 3);
            self.say(format!(
                "{fence}{language}\n{}\n{fence}",
                text.strip_suffix('\n').unwrap_or(text)
            ));
        }
    }

    /// Adds a paragraph of Markdown.
    fn say(&mut self, markdown: impl AsRef<str>) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0.extend([gap, markdown.as_ref().trim_end_matches(' '), "\n"]);
    }
}

/// `text` as a code span on one line.
fn span(text: &str) -> String {
    let (fence, pad) = (ticks(text, 1), if text.contains('`') { " " } else { "" });
    if text.is_empty() {
        String::new()
    } else {
        format!("{fence}{pad}{}{pad}{fence}", text.replace('\n', " "))
    }
}

/// More backticks than `text` has in a row, so that nothing in it can close them.
fn ticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}
