//! The suite for [`Host`].

mod shop;

use super::contract::Contract;
use futures_util::StreamExt;
use minidsh::context::Scope;
use minidsh::host::{Command, Host, HostError, InputStatus, Reader, Tenant, Update, Updates};
use minidsh::session_api::{EndReason, Event, SessionQuery, SessionStatus, Store};
use serde_json::json;
use shop::Shop;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::time::{sleep, timeout};

const HOST: Contract = Contract("Host");

/// Long enough that only a host that hangs reaches it.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Checks a [`Host`] against its contract, with an agent of the suite's own that keeps its logs in
/// `store`. It takes a few seconds of real time.
///
/// `start` gets a scope with all that an agent needs, and makes a host whose agents are its
/// children. `stop` ends that host and its workers, as before a restart. The suite's sessions have
/// names and owners that no earlier run has used. A host that works in other processes needs a store
/// that [keeps drafts](Store::keep_draft).
///
/// # Panics
/// At the first requirement that the host breaks, naming it.
pub async fn host<H: Host>(
    store: impl Store,
    start: impl AsyncFn(Scope) -> H,
    stop: impl AsyncFn(&H),
) {
    let shop = Shop::new(store);
    let scope = || HOST.require_ok(shop.scope(), "the suite's agent can be built");
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let name = format!("suite-{}", since_1970.as_nanos());

    let first = Arc::new(start(scope()).await);
    let trial = Trial { host: first.clone(), name: name.clone() };
    trial.each_command_has_its_own_status().await;
    trial.approvals_take_edits_and_tools_see_the_sender().await;
    trial.waits_end_once().await;
    trial.followers_miss_nothing(&shop, &scope()).await;
    trial.one_input_can_be_cancelled().await;
    trial.tenants_see_only_their_own().await;
    trial.leave_work_for_a_restart().await;
    stop(&first).await;

    let second = Arc::new(start(scope()).await);
    let trial = Trial { host: second.clone(), name };
    trial.work_goes_on_unasked(&shop).await;
    stop(&second).await;
}

struct Trial {
    host: Arc<dyn Host>,
    /// Begins the name of each session and each owner.
    name: String,
}

impl Trial {
    async fn each_command_has_its_own_status(&self) {
        let session = self.named("outcomes");
        for prompt in ["one", "fail", "two"] {
            let sent = self.host.send(&session, Command::prompt(prompt).with_id(prompt)).await;
            HOST.require_ok(sent, "a prompt begins a session");
        }
        let own = "each input has its own status";
        HOST.require_eq(self.wait_for(&session, "two").await.text(), "two", own);
        let failed = self.wait_for(&session, "fail").await;
        HOST.require_eq(matches!(failed, InputStatus::Failed { .. }), true, own);

        let repeated = self.run(&session, Command::prompt("changed").with_id("one")).await;
        HOST.require_eq(repeated.text(), "one", "a command takes effect once for each id");

        let taken = "an id is refused to another sender, and to another kind of command";
        for other in [Command::prompt("one").with_sender("stranger"), Command::deliver("key", 1)] {
            require_refused(self.host.send(&session, other.with_id("one")).await, taken);
        }
        for idle in [Command::cancel(), Command::deliver("key", 1)] {
            let requirement = "a command that acts on no turn gets no turn's answer";
            HOST.require_eq(self.run(&session, idle).await, InputStatus::Idle, requirement);
        }

        let unknown = self.host.wait_for(&session, "three").await;
        let is_unknown = matches!(unknown, Err(HostError::UnknownCommand(_)));
        HOST.require_eq(is_unknown, true, "an id that was never sent is unknown");
        let mistyped = self.host.send(&self.named("none"), Command::resume()).await;
        require_not_found(mistyped, "only an input begins a session");
    }

    async fn approvals_take_edits_and_tools_see_the_sender(&self) {
        let session = self.named("approval");
        let call = self.suspend(&session, Command::prompt("refund").with_sender("customer")).await;
        let behind = Command::prompt("later").with_id("later").with_sender("stranger");
        let queued = self.run(&session, behind).await;
        HOST.require_eq(queued, InputStatus::Queued, "input behind a suspended turn is queued");

        let kept = self.run(&session, Command::deliver("key", 1)).await;
        HOST.require_eq(kept, InputStatus::Idle, "a delivery that is kept gets no turn's status");

        let too_much = Command::approve_edited(&call, json!({"cents": 5000}));
        require_refused(self.host.send(&session, too_much).await, "an edit passes the guards");

        let approval = Command::approve_edited(&call, json!({"cents": 5})).with_sender("manager");
        for _ in 0..2 {
            let status = self.run(&session, approval.clone()).await;
            let ran_with = status.text().lines().next();
            let requirement = "a decision has its turn's status, and the turn its own sender";
            HOST.require_eq(ran_with, Some(r#"[5,"customer"]"#), requirement);
        }
        require_refused(
            self.host.send(&session, Command::approve(&call)).await,
            "a call is decided once",
        );
        HOST.require_eq(
            self.wait_for(&session, "later").await.text(),
            "later",
            "the queue goes on",
        );
    }

    async fn waits_end_once(&self) {
        let session = self.named("waits");
        let key = self.suspend(&session, Command::prompt("question")).await;
        let unfit = self.host.send(&session, Command::deliver(&key, "many")).await;
        require_refused(unfit, "an answer fits its schema");
        let answered = self.run(&session, Command::deliver(&key, 3)).await;
        HOST.require_eq(answered.text(), "3", "an answer reaches its tool");

        let early = Command::deliver("paid", "early");
        self.run(&session, early.clone()).await;
        self.run(&session, early).await;
        let taken = self.run(&session, Command::prompt("webhook")).await;
        HOST.require_eq(taken.text(), "early", "a delivery may come early");

        self.suspend(&session, Command::prompt("webhook").with_id("second")).await;
        let cancelled = self.run(&session, Command::cancel()).await;
        self.run(&session, Command::deliver("paid", "late")).await;
        let status = self.wait_for(&session, "second").await;
        HOST.require_eq(status, cancelled, "a late delivery restarts no cancelled turn");
    }

    async fn followers_miss_nothing(&self, shop: &Shop, other_replica: &Scope) {
        let session = self.named("follow");
        self.run(&session, Command::prompt("first")).await;
        let mut from_start = self.follow(&session, 1).await;
        let sent = self.host.send(&session, Command::prompt("slowly").with_id("slow")).await;
        HOST.require_ok(sent, "a prompt is taken");

        let (mut seqs, text) = until_text(&mut from_start).await;
        HOST.require_eq(text.as_str(), "Half", "a follower gets text as it is written");
        let (late_seqs, text) = until_text(&mut self.follow(&session, 4).await).await;
        HOST.require_eq(text.as_str(), "Half", "a late follower gets the text so far");
        HOST.require_eq(&late_seqs[..], &seqs[3..], "a follower can begin at any record");

        let reader = HOST.require_ok(Reader::new(other_replica), "the scope has a store");
        let undisturbed = "following never takes the writer's place";
        HOST.require_ok(reader.follow(&session, 1).await, undisturbed).next().await;
        shop.open_gate();
        HOST.require_eq(self.wait_for(&session, "slow").await.text(), "Half and half", undisturbed);

        loop {
            let Update::Record(record) = next(&mut from_start).await else { continue };
            seqs.push(record.seq);
            if matches!(record.event, Event::TurnEnd(_)) {
                break;
            }
        }
        let in_order = (1..=seqs.len() as u64).collect();
        HOST.require_eq(seqs, in_order, "a follower gets each record once, in order");
    }

    async fn one_input_can_be_cancelled(&self) {
        let session = self.named("cancel");
        for id in ["slowly", "withdrawn", "kept"] {
            let sent = self.host.send(&session, Command::prompt(id).with_id(id)).await;
            HOST.require_ok(sent, "a prompt is taken");
        }
        for id in ["withdrawn", "slowly"] {
            let status = self.run(&session, Command::cancel_input(id)).await;
            let is_stopped =
                matches!(status, InputStatus::Stopped { reason: EndReason::Interrupted, .. });
            HOST.require_eq(is_stopped, true, "an input is cancelled, queued or running");
        }
        HOST.require_eq(
            self.wait_for(&session, "kept").await.text(),
            "kept",
            "other input goes on",
        );
    }

    async fn tenants_see_only_their_own(&self) {
        let north = Tenant::new(self.host.clone(), self.named("north"));
        let south = Tenant::new(self.host.clone(), self.named("south"));
        let sessions = ["north-1", "north-2", "north-3"].map(|name| self.named(name));
        for (session, prompt) in sessions.iter().zip(["refund", "hello", "refund"]) {
            let status = north.run(session, Command::prompt(prompt).with_id("1")).await;
            HOST.require_ok(status, "a tenant begins a session");
        }

        let theirs = &sessions[0];
        let hidden = "another tenant's session is not found";
        require_not_found(south.run(theirs, Command::prompt("mine").with_id("1")).await, hidden);
        require_not_found(south.send(theirs, Command::cancel()).await, hidden);
        require_not_found(south.status(theirs, "1").await, hidden);
        require_not_found(south.follow(theirs, 1).await, hidden);
        require_not_found(south.summary(theirs).await, hidden);
        require_not_found(south.awaited(theirs).await, hidden);
        let awaited = in_time(north.awaited(theirs), "a session says what it waits for").await;
        HOST.require_eq(awaited.len(), 1, "a session says what it waits for");
        require_not_found(south.delete(theirs).await, hidden);
        HOST.require_eq(listed(&south, SessionQuery::new()).await, Vec::new(), hidden);

        let waiting = SessionQuery::new().with_status(SessionStatus::Suspended).with_page_size(1);
        let newest_first = vec![sessions[2].clone(), sessions[0].clone()];
        let is_listed = async || listed(&north, waiting.clone()).await == newest_first;
        eventually("sessions are listed by status and owner, in pages", is_listed).await;
        let future = SessionQuery::new().updated_since(u64::MAX);
        HOST.require_eq(listed(&north, future).await, Vec::new(), "sessions are listed by time");

        HOST.require_ok(north.delete(theirs).await, "a session can be deleted");
        require_not_found(self.host.summary(theirs).await, "a deleted session is gone");
    }

    async fn leave_work_for_a_restart(&self) {
        let session = self.named("unfinished");
        let sent = self.host.send(&session, Command::prompt("slowly").with_id("1")).await;
        HOST.require_ok(sent, "a prompt is taken");
        until_text(&mut self.follow(&session, 1).await).await;
        self.suspend(&self.named("webhook"), Command::prompt("webhook")).await;
        self.suspend(&self.named("timer"), Command::prompt("timer").with_id("1")).await;
    }

    async fn work_goes_on_unasked(&self, shop: &Shop) {
        shop.open_gate();
        for (name, answer) in [("unfinished", "Half and half"), ("timer", "rang")] {
            let session = self.named(name);
            let status = async || self.host.status(&session, "1").await;
            let is_done = async || status().await.is_ok_and(|status| status.text() == answer);
            eventually("work and deadlines are taken up after a restart", is_done).await;
        }
        let status = self.run(&self.named("webhook"), Command::deliver("paid", "late")).await;
        HOST.require_eq(status.text(), "late", "a wait outlasts a restart");
    }

    fn named(&self, name: &str) -> String {
        format!("{}-{name}", self.name)
    }

    async fn run(&self, session: &str, command: Command) -> InputStatus {
        in_time(self.host.run(session, command), "a command comes to a status").await
    }

    async fn wait_for(&self, session: &str, id: &str) -> InputStatus {
        in_time(self.host.wait_for(session, id), "a command comes to a status").await
    }

    async fn follow(&self, session: &str, from: u64) -> Updates {
        in_time(self.host.follow(session, from), "a session can be followed").await
    }

    /// Runs a prompt whose turn waits, and gives the id of what it waits for.
    async fn suspend(&self, session: &str, prompt: Command) -> String {
        let status = self.run(session, prompt).await;
        match status.waiting() {
            [awaited] => awaited.id().to_owned(),
            _ => HOST.broken("a turn that waits says for what", &format!("found {status:?}")),
        }
    }
}

/// The ids on all the pages of a list.
async fn listed(host: &impl Host, mut query: SessionQuery) -> Vec<String> {
    let mut ids = Vec::new();
    loop {
        let page = in_time(host.list(query.clone()), "sessions can be listed").await;
        ids.extend(page.sessions.iter().map(|summary| summary.id.to_string()));
        let Some(next) = page.next else { return ids };
        query = query.continued_at(next);
    }
}

/// The `seq`s of the records before the next text, and that text.
async fn until_text(updates: &mut Updates) -> (Vec<u64>, String) {
    let mut seqs = Vec::new();
    loop {
        match next(updates).await {
            Update::Record(record) => seqs.push(record.seq),
            Update::Text(text) => return (seqs, text),
            _ => {}
        }
    }
}

async fn next(updates: &mut Updates) -> Update {
    let requirement = "a follower gets what happens";
    let update =
        async { updates.next().await.unwrap_or_else(|| HOST.broken(requirement, "it ended")) };
    in_time(update, requirement).await
}

async fn in_time<T>(work: impl Future<Output = Result<T, HostError>>, requirement: &str) -> T {
    let done = HOST.require_ok(timeout(PATIENCE, work).await, requirement);
    HOST.require_ok(done, requirement)
}

async fn eventually(requirement: &str, holds: impl AsyncFn() -> bool) {
    let poll = async {
        while !holds().await {
            sleep(POLL_INTERVAL).await;
        }
    };
    HOST.require_ok(timeout(PATIENCE, poll).await, requirement);
}

fn require_not_found<T>(result: Result<T, HostError>, requirement: &str) {
    match HOST.require_err(result, requirement) {
        HostError::NotFound(_) => {}
        other => HOST.broken(requirement, &format!("it failed with {other}")),
    }
}

fn require_refused(result: Result<(), HostError>, requirement: &str) {
    match HOST.require_err(result, requirement) {
        HostError::Refused(_) => {}
        other => HOST.broken(requirement, &format!("it failed with {other}")),
    }
}
