//! The streams to and from an editor, which carry one JSON message on each line.

use crate::open::Open;
use crate::server;
use crate::service::Service;
use agent_client_protocol::Lines;
use futures_util::{SinkExt, TryStreamExt};
use minidsh_agent_api::Agent;
use std::error::Error;
use std::io;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};

const MAX_MESSAGE_MIB: usize = 64;

/// Serves one editor on standard input and output until the input ends, and then closes its agents.
///
/// `open` is called each time that the editor starts or loads a session. The agent that it gives gets
/// an [`Approver`](minidsh_tools_api::Approver) that asks the editor. If it fails, the editor gets its
/// error as the answer, and the server goes on.
///
/// Nothing else in the program may print to standard output.
///
/// # Errors
///
/// Fails if reading or writing fails, or if the editor sends a message of more than 64 MiB. The
/// agents are closed then too.
pub async fn serve<F>(open: impl Fn(Open) -> F + Send + Sync + 'static) -> io::Result<()>
where
    F: Future<Output = Result<Agent, Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    serve_on(tokio::io::stdin(), tokio::io::stdout(), open).await
}

/// Like [`serve`], on any two streams, such as the halves of a socket.
///
/// # Errors
///
/// Fails as [`serve`] does.
pub async fn serve_on<F>(
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
    open: impl Fn(Open) -> F + Send + Sync + 'static,
) -> io::Result<()>
where
    F: Future<Output = Result<Agent, Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    Service::new(open).serve_on(input, output).await
}

impl Service {
    /// Like [`serve`], with this service's options.
    ///
    /// # Errors
    ///
    /// Fails as [`serve`] does.
    pub async fn serve(self) -> io::Result<()> {
        self.serve_on(tokio::io::stdin(), tokio::io::stdout()).await
    }

    /// Like [`serve_on`], with this service's options.
    ///
    /// # Errors
    ///
    /// Fails as [`serve`] does.
    pub async fn serve_on(
        self,
        input: impl AsyncRead + Send + 'static,
        output: impl AsyncWrite + Send + 'static,
    ) -> io::Result<()> {
        let bounded_lines = LinesCodec::new_with_max_length(MAX_MESSAGE_MIB << 20);
        let incoming = FramedRead::new(input, bounded_lines).map_err(io_error);
        let outgoing = FramedWrite::new(output, LinesCodec::new());
        let outgoing = SinkExt::<String>::sink_map_err(outgoing, io_error);
        server::run(Lines::new(outgoing, incoming), self).await
    }
}

fn io_error(error: LinesCodecError) -> io::Error {
    match error {
        LinesCodecError::Io(error) => error,
        LinesCodecError::MaxLineLengthExceeded => {
            io::Error::other(format!("a message is larger than {MAX_MESSAGE_MIB} MiB"))
        }
    }
}
