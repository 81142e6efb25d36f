//! `minidsh serve` under load, and with many sessions at rest.
//!
//! The model and the callers are in this process, and share the machine with the server.

use crate::measure::peak_resident_kilobytes_of;
use axum::extract::State;
use futures_util::future::try_join_all;
use minidsh::BoxError;
use minidsh::llm_api::{StopReason, Usage};
use minidsh::session_api::{
    ApprovalRequest, AssistantMessage, Delivery, EndReason, Event, FORMAT, InputQueued, Record,
    SessionStart, StepEnd, StepStart, Store, ToolCalled, TurnEnd, TurnStart, USER, UserMessage,
};
use minidsh::session_jsonl::JsonlStore;
use minidsh_test_support::streams::{chat_calls, chat_says};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::sync::Barrier;
use tokio::time::sleep;

const TOKEN: &str = "the-benchmarks-token";
const MODEL_TIME: Duration = Duration::from_millis(200);
const STEPS: usize = 20;

const SESSIONS_AT_REST: usize = 100_000;
/// One in this many of them waits for an approval.
const SUSPENDED_ONE_IN: usize = 100;

/// Asks each session to read a file in every step, and notes how long the session takes to ask again.
struct Model {
    /// No session gets its first reply until all are under way, and have their followers.
    all_begun: Barrier,
    /// For each session, when it had each of its replies.
    replies: Vec<Mutex<Vec<Instant>>>,
    added: Mutex<Vec<Duration>>,
}

async fn reply(
    State(model): State<Arc<Model>>,
    request: String,
) -> impl axum::response::IntoResponse {
    let (_, rest) = request.split_once("Session ").expect("the prompt");
    let session: usize =
        rest.split('.').next().and_then(|number| number.parse().ok()).expect("its number");
    let earlier = model.replies[session].lock().unwrap().clone();
    if let Some(last_reply) = earlier.last() {
        model.added.lock().unwrap().push(last_reply.elapsed());
    } else {
        model.all_begun.wait().await;
        // Real sessions do not march in step.
        sleep(MODEL_TIME * session as u32 / model.replies.len() as u32).await;
    }

    sleep(MODEL_TIME).await;
    let stream = match earlier.len() {
        STEPS => chat_says("Done."),
        step => chat_calls("read_file", json!({"path": format!("{step}.txt")})),
    };
    model.replies[session].lock().unwrap().push(Instant::now());
    ([("content-type", "text/event-stream")], stream)
}

pub(crate) async fn under_load(folder: &Path, sessions: usize) -> Result<String, BoxError> {
    for step in 0..STEPS {
        std::fs::write(folder.join(format!("{step}.txt")), format!("Step {step}.\n"))?;
    }
    let model = Arc::new(Model {
        all_begun: Barrier::new(2 * sessions),
        replies: (0..sessions).map(|_| Mutex::default()).collect(),
        added: Mutex::default(),
    });
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    let model_url = format!("http://{}/v1", listener.local_addr()?);
    let routes = axum::Router::new().route("/v1/chat/completions", axum::routing::post(reply));
    tokio::spawn(axum::serve(listener, routes.with_state(model.clone())).into_future());

    let server = Server::start(folder, &model_url, sessions)?;
    let client = reqwest::Client::builder().no_proxy().build()?;
    let mut followers = Vec::new();
    for session in 0..sessions {
        let url = format!("{}/sessions/s{session}", server.url);
        let input = json!({"content": format!("Session {session}.")}).to_string();
        client
            .post(format!("{url}/inputs?wait=false"))
            .bearer_auth(TOKEN)
            .body(input)
            .send()
            .await?
            .error_for_status()?;
        let events = client.get(format!("{url}/events")).bearer_auth(TOKEN).send().await?;
        followers.push(tokio::spawn(follow(events.error_for_status()?, model.clone())));
    }
    let began = Instant::now();
    let records: u64 = try_join_all(followers).await?.into_iter().sum::<Result<_, _>>()?;
    let steps_a_second = (sessions * STEPS) as f64 / began.elapsed().as_secs_f64();

    let mut added = model.added.lock().unwrap().clone();
    added.sort();
    let median = added[added.len() / 2];
    let slowest_percent = added[added.len() * 99 / 100];
    let megabytes = peak_resident_kilobytes_of(server.process.id())? / 1024.0;
    Ok(format!(
        "{sessions} sessions: {records} records, none lost; a step adds {median:.1?}, and \
         {slowest_percent:.1?} at the 99th percentile; {steps_a_second:.0} steps a second; {megabytes:.0} MB"
    ))
}

/// Reads a stream until its turn is done, and counts its records. It fails at a gap.
async fn follow(mut events: reqwest::Response, model: Arc<Model>) -> Result<u64, BoxError> {
    model.all_begun.wait().await;
    let mut unfinished = String::new();
    let mut seq = 0;
    while let Some(chunk) = events.chunk().await? {
        unfinished += std::str::from_utf8(&chunk)?;
        while let Some(end) = unfinished.find("\n\n") {
            let event: String = unfinished.drain(..end + 2).collect();
            let Some(id) = event.lines().find_map(|line| line.strip_prefix("id: ")) else {
                continue;
            };
            seq += 1;
            if id != seq.to_string() {
                return Err(format!("record {id} came in place of {seq}").into());
            }
            if event.contains(r#""type":"turn/end""#) {
                return if event.contains(r#""reason":"done""#) {
                    Ok(seq)
                } else {
                    Err(event.into())
                };
            }
        }
    }
    Err("a stream ended early".into())
}

pub(crate) async fn at_rest(folder: &Path) -> Result<String, BoxError> {
    let store = JsonlStore::new(folder.join("home/sessions"));
    for number in 0..SESSIONS_AT_REST {
        let id = format!("s{number}");
        let records = resting_log(&id, number % SUSPENDED_ONE_IN == 0);
        let batch: Vec<Vec<u8>> = records.iter().map(Record::encode).collect::<Result<_, _>>()?;
        store.open(&id.parse()?).await?.append(1, &batch, false).await?;
    }
    // No session has work, so the model is never asked.
    let start = || Server::start(folder, "http://127.0.0.1:9/v1", 1);
    let began = Instant::now();
    drop(start()?);
    let first_start = began.elapsed();

    let client = reqwest::Client::builder().no_proxy().build()?;
    let began = Instant::now();
    let server = start()?;
    let get = async |path: &str| {
        let response =
            client.get(format!("{}{path}", server.url)).bearer_auth(TOKEN).send().await?;
        response.error_for_status()?.text().await
    };
    get("/health").await?;
    let restart = began.elapsed();

    let began = Instant::now();
    let inbox = get("/console/inbox").await?;
    let listing = began.elapsed();
    if !inbox.contains("Approve") {
        return Err("the inbox is empty".into());
    }
    let megabytes = peak_resident_kilobytes_of(server.process.id())? / 1024.0;
    Ok(format!(
        "{SESSIONS_AT_REST} sessions at rest: a restart takes {restart:.0?} ({first_start:.1?} with no \
         summaries kept), and the inbox {listing:.0?}; {megabytes:.0} MB"
    ))
}

fn resting_log(id: &str, is_suspended: bool) -> Vec<Record> {
    let prompt = "Find out why the nightly build has been failing since Tuesday, and mend it.";
    let mut events: Vec<Event> = vec![
        SessionStart::new(FORMAT, id, id).into(),
        InputQueued::new("i", prompt, Delivery::NextTurn).into(),
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new(prompt, USER).input("i".to_owned()).into(),
        AssistantMessage::new("Yes.", StopReason::EndTurn, Usage::new(700, 10)).into(),
    ];
    if is_suspended {
        let call = ToolCalled::id_at(7);
        let args: Value = json!({"command": "git push"});
        events.push(ToolCalled::new(&call, "shell", args.clone()).into());
        events.push(ApprovalRequest::new(&call, "shell", args).into());
    } else {
        events.push(StepEnd::new().into());
        events.push(TurnEnd::new(EndReason::Done).into());
    }
    events.into_iter().zip(1..).map(|(event, seq)| Record::new(seq, seq, event)).collect()
}

/// The command, which is killed when this is dropped.
struct Server {
    process: Child,
    url: String,
}

impl Server {
    fn start(folder: &Path, model_url: &str, max_sessions: usize) -> Result<Server, BoxError> {
        // Cargo puts examples in a folder beside the binaries.
        let mut process = Command::new(std::env::current_exe()?.with_file_name("../minidsh"))
            .args(["serve", "--listen", "0", "--max-sessions", &max_sessions.to_string()])
            .args(["--model", "m", "--context-window", "100000", "--base-url", model_url])
            .args(["--permissions", "all", "--sandbox", "off"])
            .current_dir(folder)
            .env_clear()
            .env("MINIDSH_HOME", folder.join("home"))
            .env("MINIDSH_TOKEN", TOKEN)
            .stderr(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(process.stderr.take().ok_or("no pipe")?).lines();
        let first = lines.next().ok_or("the server said nothing")??;
        let (_, url) = first.split_once("serving ").ok_or(first.as_str())?;
        std::thread::spawn(|| lines.count());
        Ok(Server { process, url: url.to_owned() })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
