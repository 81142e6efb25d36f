//! A stand-in provider on loopback, over real HTTP, and the checks that every adapter gets with it.

mod protocol;
mod rules;

pub use protocol::{Protocol, request_after_a_call};
pub use rules::{CallLedger, assert_not_blank, assert_user_speaks_first, is_word};

use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

/// A request that arrived.
#[derive(Debug, Clone)]
pub struct Seen {
    /// Its path and query.
    pub path: String,
    /// Its headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Its body, or null if that is not JSON.
    pub body: Value,
}

/// What to answer.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// The status; 200 if unset.
    pub status: Option<u16>,
    /// More header lines, each with its CRLF.
    pub headers: String,
    /// The body. Each piece is one HTTP chunk.
    pub pieces: Vec<Vec<u8>>,
    /// The pause before each piece.
    pub pause: Duration,
    /// Whether the connection drops instead of the body ending.
    pub cut: bool,
    /// Whether it drops before any answer.
    pub hang_up: bool,
}

impl From<String> for Answer {
    fn from(body: String) -> Self {
        Answer { pieces: vec![body.into()], ..Answer::default() }
    }
}

impl Answer {
    /// An error with a JSON body.
    pub fn error(status: u16, body: Value) -> Self {
        let mut answer = Answer::from(body.to_string());
        answer.status = Some(status);
        answer.headers = "content-type: application/json\r\n".into();
        answer
    }
}

/// The server. It lives as long as the test's process.
#[derive(Debug, Clone)]
pub struct Provider {
    /// Its base URL.
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

type Script = dyn Fn(usize, &Seen) -> Answer + Send + Sync;

impl Provider {
    /// Gives these answers in order, and then the last one for ever.
    pub fn answering(answers: impl IntoIterator<Item = impl Into<Answer>>) -> Self {
        let answers: Vec<Answer> = answers.into_iter().map(Into::into).collect();
        Self::new(move |number, _| answers[number.min(answers.len() - 1)].clone())
    }

    /// Answers with `script`, which gets the number of the request from 0.
    pub fn new(script: impl Fn(usize, &Seen) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("an address");
        let provider = Provider { url: format!("http://{address}/v1"), seen: Arc::default() };

        // Plain threads, so that it works under any runtime, with a paused clock, or with none.
        let server = provider.clone();
        thread::spawn(move || server.accept(&listener, Arc::new(script)));
        provider
    }

    /// Every request so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.lock_seen().clone()
    }

    /// Every request so far, after which they are forgotten and counted from 0 again.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.lock_seen())
    }

    fn lock_seen(&self) -> MutexGuard<'_, Vec<Seen>> {
        self.seen.lock().expect("not poisoned")
    }

    /// Notes a request, and returns its number.
    fn record(&self, request: Seen) -> usize {
        let mut seen = self.lock_seen();
        seen.push(request);
        seen.len() - 1
    }

    fn accept(&self, listener: &TcpListener, script: Arc<Script>) {
        for connection in listener.incoming().flatten() {
            let server = self.clone();
            let script = script.clone();
            thread::spawn(move || server.serve(connection, &*script));
        }
    }

    /// Answers the requests of one connection, until either side closes it.
    fn serve(&self, mut connection: TcpStream, script: &Script) -> io::Result<()> {
        // Each piece should leave as it is written.
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection.try_clone()?);
        while let Some(request) = read_request(&mut reader)? {
            let number = self.record(request.clone());
            let answer = script(number, &request);
            if answer.hang_up {
                break;
            }
            write_head_and_pieces(&mut connection, &answer)?;
            if answer.cut {
                return connection.shutdown(Shutdown::Both);
            }
            write_chunk(&mut connection, b"")?;
        }
        Ok(())
    }
}

/// The next request, or `None` if the client has closed the connection.
fn read_request(reader: &mut impl BufRead) -> io::Result<Option<Seen>> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let request_line = lines.next().unwrap_or_default();
    let Some(path) = request_line.split(' ').nth(1) else {
        return Ok(None);
    };

    let mut headers = BTreeMap::new();
    for line in lines.take_while(|line| !line.is_empty()) {
        if let Some((name, value)) = line.split_once(": ") {
            headers.insert(name.to_lowercase(), value.to_owned());
        }
    }

    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(Some(Seen { path: path.to_owned(), headers, body }))
}

fn write_head_and_pieces(connection: &mut TcpStream, answer: &Answer) -> io::Result<()> {
    let status = answer.status.unwrap_or(200);
    let headers = &answer.headers;
    let head = format!("HTTP/1.1 {status} X\r\ntransfer-encoding: chunked\r\n{headers}\r\n");
    connection.write_all(head.as_bytes())?;
    for piece in &answer.pieces {
        if !piece.is_empty() {
            thread::sleep(answer.pause);
            write_chunk(connection, piece)?;
        }
    }
    Ok(())
}

/// An empty chunk ends the body.
fn write_chunk(connection: &mut TcpStream, bytes: &[u8]) -> io::Result<()> {
    let size = format!("{:x}\r\n", bytes.len());
    connection.write_all(&[size.as_bytes(), bytes, b"\r\n"].concat())
}
