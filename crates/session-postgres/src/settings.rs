//! From a URL to what a connection needs, without ever repeating the password in an error.
//!
//! The driver parses most of the URL. The options that it lacks are taken out first.

use crate::tls::Trust;
use percent_encoding::percent_decode_str;
use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;
use tokio_postgres::config::{Config, Host, SslMode};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_POOL_SIZE: usize = 16;
const MAX_POOL_SIZE: usize = 1000;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

const FORM: &str = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
    with any `@`, `/`, `?`, `&` or `%` inside a part percent-encoded";

pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) trust: Trust,
    pub(crate) pool_size: usize,
    /// The server and the database, as errors name them.
    pub(crate) address: String,
}

/// The variables of libpq that stand in for what a URL leaves out.
#[derive(Default)]
pub(crate) struct Environment {
    password: Option<String>,
    sslmode: Option<String>,
    sslrootcert: Option<String>,
}

impl Environment {
    pub(crate) fn of_process() -> Self {
        let unless_empty = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Environment {
            password: env::var("PGPASSWORD").ok(),
            sslmode: unless_empty("PGSSLMODE"),
            sslrootcert: unless_empty("PGSSLROOTCERT"),
        }
    }
}

impl Settings {
    /// Reads a URL, or says what is wrong with it.
    pub(crate) fn parse(url: &str, environment: Environment) -> Result<Settings, String> {
        check_form(url)?;
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let options = Options::parse(query)?;

        let sslmode = options.sslmode.or(environment.sslmode);
        let sslrootcert = options.sslrootcert.or(environment.sslrootcert);
        let tls = TlsChoice::new(sslmode.as_deref().unwrap_or("prefer"), sslrootcert)?;

        let driver_url = format!("{base}?{}", options.for_driver.join("&"));
        let mut config: Config = driver_url.parse().map_err(|error| explain(&error, query))?;
        let address = address(&config)?;

        config.ssl_mode(tls.mode);
        if config.get_password().is_none()
            && let Some(password) = environment.password
        {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("minidsh");
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(DEFAULT_CONNECT_TIMEOUT);
        }
        Ok(Settings { config, trust: tls.trust, pool_size: options.pool_size, address })
    }
}

fn check_form(url: &str) -> Result<(), String> {
    let Some(rest) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")) else {
        return Err(FORM.into());
    };
    // Part of such a password would be taken for a host or a user, and errors do name those.
    if let Some((login, _)) = rest.rsplit_once('@')
        && login.contains(['@', '/', '?'])
    {
        return Err(FORM.into());
    }
    Ok(())
}

/// What follows the `?` of a URL.
struct Options<'a> {
    sslmode: Option<String>,
    sslrootcert: Option<String>,
    pool_size: usize,
    /// All the others, as they were written.
    for_driver: Vec<&'a str>,
}

impl<'a> Options<'a> {
    fn parse(query: &'a str) -> Result<Self, String> {
        let mut options = Options {
            sslmode: None,
            sslrootcert: None,
            pool_size: DEFAULT_POOL_SIZE,
            for_driver: Vec::new(),
        };
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sslmode", mode)) => options.sslmode = Some(mode.into()),
                Some(("sslrootcert", path)) => {
                    let path = percent_decode_str(path).decode_utf8().map_err(|_| FORM)?;
                    options.sslrootcert = Some(path.into());
                }
                Some(("pool_size", size)) => options.pool_size = parse_pool_size(size)?,
                _ => options.for_driver.push(option),
            }
        }
        Ok(options)
    }
}

fn parse_pool_size(text: &str) -> Result<usize, String> {
    match text.parse() {
        Ok(size @ 1..=MAX_POOL_SIZE) => Ok(size),
        _ => Err(format!("pool_size must be from 1 to {MAX_POOL_SIZE}")),
    }
}

/// The two things that libpq's `sslmode` decides.
struct TlsChoice {
    /// Whether to encrypt.
    mode: SslMode,
    /// Which servers to believe.
    trust: Trust,
}

impl TlsChoice {
    fn new(sslmode: &str, sslrootcert: Option<String>) -> Result<Self, String> {
        let roots = match sslrootcert.as_deref() {
            // Anyone can get a certificate from a public authority, so only the name proves much.
            Some("system") if sslmode != "verify-full" => {
                return Err("sslrootcert=system needs sslmode=verify-full".into());
            }
            Some("system") | None => None,
            Some(file) => Some(PathBuf::from(file)),
        };
        let (mode, trust) = match (sslmode, roots) {
            ("disable", _) => (SslMode::Disable, Trust::Anyone),
            ("prefer", None) => (SslMode::Prefer, Trust::Anyone),
            ("prefer", Some(roots)) => (SslMode::Prefer, Trust::SignedBy(roots)),
            ("require", None) => (SslMode::Require, Trust::Anyone),
            ("require" | "verify-ca", Some(roots)) => (SslMode::Require, Trust::SignedBy(roots)),
            ("verify-ca", None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
            ("verify-full", roots) => (SslMode::Require, Trust::Named(roots)),
            _ => {
                let advice = "sslmode must be disable, prefer, require, verify-ca or verify-full";
                return Err(advice.into());
            }
        };
        Ok(TlsChoice { mode, trust })
    }
}

/// Why the driver refused a URL, as far as that is safe to say.
fn explain(error: &tokio_postgres::Error, query: &str) -> String {
    // What the driver calls an unknown option may be the tail of a password with an `&` in it.
    if query.contains("password=") {
        return FORM.into();
    }
    match error.source() {
        Some(cause) => format!("{cause}; {FORM}"),
        None => FORM.into(),
    }
}

/// `HOST:PORT/DATABASE`, for the first host.
fn address(config: &Config) -> Result<String, String> {
    let server = match config.get_hosts().first() {
        Some(Host::Tcp(name)) => {
            let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT);
            format!("{name}:{port}")
        }
        #[cfg(unix)]
        Some(Host::Unix(folder)) => folder.display().to_string(),
        None => return Err(format!("it names no host; {FORM}")),
    };
    // With no database named, the server takes the one that has the user's name.
    let database = config.get_dbname().or(config.get_user()).unwrap_or_default();
    Ok(format!("{server}/{database}"))
}

#[cfg(test)]
mod tests;
