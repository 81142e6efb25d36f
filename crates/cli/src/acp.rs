//! `minidsh acp`: the coding agent, served to an editor.

use minidsh_coding::{Coding, Opening};
use std::io;

pub(crate) async fn serve(coding: Coding) -> io::Result<()> {
    let serving = minidsh_acp::serve(move |request| {
        let coding = coding.clone();
        async move {
            match coding.open(opening_for(request)).await {
                Ok(agent) => Ok(agent.into()),
                // The editor is shown one message, which therefore includes the causes.
                Err(error) => Err(format!("{:#}", anyhow::Error::from(error)).into()),
            }
        }
    });
    match serving.await {
        // The editor has left, which is how serving ends.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn opening_for(request: minidsh_acp::Open) -> Opening {
    let opening = match request.session {
        Some(id) => Opening::session(id).must_exist().attended(),
        None => Opening::default().attended(),
    };
    opening.with_workspace(request.workspace).with_servers(request.mcp)
}
