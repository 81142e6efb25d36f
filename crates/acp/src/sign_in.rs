//! The ways to sign in that an editor is offered.

use crate::errors::invalid;
use crate::service::SignIn;
use agent_client_protocol::v1::schema::{
    AuthMethod, AuthMethodAgent, AuthMethodTerminal, AuthenticateRequest, AuthenticateResponse,
    ClientCapabilities,
};
use agent_client_protocol::{Error, ErrorCode, Result};
use serde_json::{Map, json};

const IN_TERMINAL: &str = "setup";
const FROM_SETTINGS: &str = "settings";
/// How editors asked for a terminal, and were answered, before the protocol had words for it.
const OLDER_KEY: &str = "terminal-auth";

pub(crate) fn methods(sign_in: &SignIn, editor: &ClientCapabilities) -> Vec<AuthMethod> {
    let mut methods = Vec::new();
    let asks_in_older_way =
        editor.meta.as_ref().is_some_and(|meta| meta.get(OLDER_KEY) == Some(&json!(true)));
    if editor.auth.terminal || asks_in_older_way {
        let name = "Choose a model in a terminal";
        let mut method =
            AuthMethodTerminal::new(IN_TERMINAL, name).args(vec![sign_in.flag.clone()]);
        if asks_in_older_way && let Ok(program) = std::env::current_exe() {
            let launch = json!({"label": name, "command": program.to_string_lossy(), "args": [sign_in.flag]});
            method = method.meta(Map::from_iter([(OLDER_KEY.to_owned(), launch)]));
        }
        methods.push(AuthMethod::Terminal(method));
    }
    let method =
        AuthMethodAgent::new(FROM_SETTINGS, "Use the settings, and the key in the environment");
    methods.push(AuthMethod::Agent(method));
    methods
}

pub(crate) fn authenticate(
    sign_in: Option<&SignIn>,
    request: &AuthenticateRequest,
) -> Result<AuthenticateResponse> {
    let id = &*request.method_id.0;
    let Some(sign_in) = sign_in.filter(|_| [IN_TERMINAL, FROM_SETTINGS].contains(&id)) else {
        return Err(invalid(format!("{id:?} is no way to sign in here")));
    };
    match (sign_in.check)() {
        Ok(()) => Ok(AuthenticateResponse::new()),
        Err(why) => Err(Error::new(ErrorCode::AUTH_REQUIRED, why.to_string())),
    }
}
