//! A stand-in provider on loopback, over real HTTP.

use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{thread, time::Duration};

/// A request that arrived.
#[derive(Debug, Clone)]
pub struct Seen {
    /// Its path and query.
    pub path: String,
    /// Its headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// Its body.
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
        Answer {
            status: Some(status),
            headers: "content-type: application/json\r\n".into(),
            ..body.to_string().into()
        }
    }
}

/// The server. It lives as long as the test's process.
#[derive(Clone)]
pub struct Provider {
    /// Its base URL.
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Provider {
    /// Gives these answers in order, and then the last one for ever.
    pub fn answering(answers: impl IntoIterator<Item = impl Into<Answer>>) -> Self {
        let answers = Vec::from_iter(answers.into_iter().map(Into::into));
        Self::new(move |count, _| answers[count.min(answers.len() - 1)].clone())
    }

    /// Answers with `script`, which gets the number of the request from 0.
    pub fn new(script: impl Fn(usize, &Seen) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let provider = Provider {
            url: format!("http://{}/v1", listener.local_addr().expect("an address")),
            seen: Arc::default(),
        };
        let (server, script) = (provider.clone(), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, script) = (server.clone(), script.clone());
                thread::spawn(move || server.serve(stream, &*script));
            }
        });
        provider
    }

    /// Every request so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().expect("not poisoned").clone()
    }

    /// Every request so far, after which they are forgotten and counted from 0 again.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().expect("not poisoned"))
    }

    fn serve(
        &self,
        mut stream: TcpStream,
        script: &dyn Fn(usize, &Seen) -> Answer,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream.try_clone()?);
        loop {
            let head = Vec::from_iter(
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
            );
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                return Ok(());
            };
            let headers = BTreeMap::from_iter(
                head.iter()
                    .filter_map(|l| l.split_once(": "))
                    .map(|(k, v)| (k.to_lowercase(), v.to_owned())),
            );
            let mut body =
                vec![
                    0;
                    headers.get("content-length").and_then(|len| len.parse().ok()).unwrap_or(0)
                ];
            reader.read_exact(&mut body)?;
            let request = Seen {
                path: path.into(),
                headers,
                body: serde_json::from_slice(&body).unwrap_or_default(),
            };
            let mut seen = self.seen.lock().expect("not poisoned");
            seen.push(request.clone());
            let count = seen.len() - 1;
            drop(seen);
            let answer = script(count, &request);
            if answer.hang_up {
                return Ok(());
            }
            let status = answer.status.unwrap_or(200);
            stream.write_all(
                format!(
                    "HTTP/1.1 {status} X\r\ntransfer-encoding: chunked\r\n{}\r\n",
                    answer.headers
                )
                .as_bytes(),
            )?;
            for piece in answer.pieces.iter().filter(|piece| !piece.is_empty()) {
                thread::sleep(answer.pause);
                stream.write_all(
                    &[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat(),
                )?;
            }
            if answer.cut {
                return stream.shutdown(std::net::Shutdown::Both);
            }
            stream.write_all(b"0\r\n\r\n")?;
        }
    }
}
