//! From a URL to what a connection needs, without ever repeating the password.

use crate::tls::Trust;
use minidsh_session_api::SessionError;
use percent_encoding::percent_decode_str;
use std::{error::Error, path::PathBuf, time::Duration};
use tokio_postgres::config::{Config, Host, SslMode};

pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) trust: Trust,
    pub(crate) pool_size: usize,
    /// The server and database, as errors name them.
    pub(crate) place: String,
}

const FORM: &str = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
    with any `@`, `/`, `?`, `&` or `%` inside a part percent-encoded";

pub(crate) fn parse(url: &str) -> Result<Settings, SessionError> {
    read(url).map_err(|cause| SessionError::store("read the PostgreSQL URL", cause))
}

fn read(url: &str) -> Result<Settings, String> {
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or(FORM)?;
    // Otherwise part of the password could be taken for a host or a user, which errors do name.
    if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
        return Err(FORM.into());
    }

    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (mut mode, mut roots) = (variable("PGSSLMODE"), variable("PGSSLROOTCERT"));
    let (mut pool_size, mut others) = (16, Vec::new());
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value.into()),
            Some(("sslrootcert", path)) => {
                roots = Some(percent_decode_str(path).decode_utf8().map_err(|_| FORM)?.into());
            }
            Some(("pool_size", size)) => {
                let size = size.parse().ok().filter(|size| (1..=1000).contains(size));
                pool_size = size.ok_or("pool_size must be from 1 to 1000")?;
            }
            _ => others.push(option),
        }
    }
    let mode = mode.as_deref().unwrap_or("prefer");
    if roots.take_if(|roots| roots == "system").is_some() && mode != "verify-full" {
        return Err("sslrootcert=system needs sslmode=verify-full".into());
    }
    let (mode, trust) = match (mode, roots.map(PathBuf::from)) {
        ("disable", _) => (SslMode::Disable, Trust::Anyone),
        ("prefer", roots) => (SslMode::Prefer, roots.map_or(Trust::Anyone, Trust::SignedBy)),
        ("require", None) => (SslMode::Require, Trust::Anyone),
        ("require" | "verify-ca", Some(roots)) => (SslMode::Require, Trust::SignedBy(roots)),
        ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        ("verify-full", roots) => (SslMode::Require, Trust::Named(roots)),
        _ => {
            return Err("sslmode must be disable, prefer, require, verify-ca or verify-full".into());
        }
    };

    let mut config = format!("{base}?{}", others.join("&")).parse::<Config>().map_err(|error| {
        // What looks like an unknown option may be the tail of a password.
        let cause = error.source().filter(|_| !query.contains("password="));
        cause.map_or(FORM.into(), |cause| format!("{cause}; {FORM}"))
    })?;
    let host = match config.get_hosts().first().ok_or(format!("it names no host; {FORM}"))? {
        Host::Tcp(name) => format!("{name}:{}", config.get_ports().first().unwrap_or(&5432)),
        #[cfg(unix)]
        Host::Unix(folder) => folder.display().to_string(),
    };
    let place = format!("{host}/{}", config.get_dbname().or(config.get_user()).unwrap_or_default());
    config.ssl_mode(mode);
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("minidsh");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }
    Ok(Settings { config, trust, pool_size, place })
}
