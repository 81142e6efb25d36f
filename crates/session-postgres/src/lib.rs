//! Keeps session logs in PostgreSQL 13 or later, so that a session can move between machines.
//!
//! A *store* holds the log of each session as a list of records, and knows nothing of what they
//! mean. [`PostgresStore`] implements the trait [`Store`](session_api::Store). Mount it where you
//! would mount the file store of `minidsh-session-jsonl`; nothing else in an agent changes, and the
//! model sees no difference. The workers of `minidsh-temporal` use it to share their sessions.
//!
//! # One writer at a time
//!
//! Whoever opens a session takes it over. The writer before is *fenced*: its next append fails,
//! however long it has slept. So a process that seemed dead cannot damage the log when it wakes.
//!
//! ```no_run
//! use minidsh_session_postgres::PostgresStore;
//! use minidsh_session_postgres::context::Scope;
//! use minidsh_session_postgres::session_api::{SessionError, SessionId, Store};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let store = PostgresStore::connect("postgres://agents@db/agents?sslmode=verify-full").await?;
//!
//! // Agents that are opened in this scope keep their logs in PostgreSQL.
//! let ctx = Scope::new();
//! ctx.mount(store.clone())?;
//!
//! // This is what happens underneath when two of them open one session.
//! let id: SessionId = "order-7".parse()?;
//! let mut first = store.open(&id).await?;
//! let _second = store.open(&id).await?;
//!
//! let next_seq = first.last_seq() + 1;
//! let appended = first.append(next_seq, &[b"{}".to_vec()], true).await;
//! assert!(matches!(appended, Err(SessionError::Fenced(_))));
//! # Ok(()) }
//! ```
//!
//! Every batch of records is one transaction, and is on disk when `append` returns. No lock outlasts
//! a statement, so a frozen process holds up no one.
//!
//! # What it cannot do
//!
//! - It does not move work. To have another process go on after a crash, use `minidsh-temporal`.
//! - Nothing expires. Delete old sessions yourself.
//! - A failover to an asynchronous replica can lose the last records, and a tool may then run a
//!   second time. Replicate synchronously.
//! - It does not support client certificates.

mod connector;
mod database;
mod drafts;
mod fault;
mod pages;
mod schema;
mod settings;
mod store;
mod summaries;
mod tls;
mod writer;

pub use store::PostgresStore;

pub use futures_util;
pub use minidsh_context as context;
pub use minidsh_session_api as session_api;
