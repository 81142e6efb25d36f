//! The registry of stores: what the setting `store` may name.

use crate::error::CodingError;
use crate::home::Home;
use futures_util::future::BoxFuture;
use minidsh::session_api::{SessionError, Store};
use minidsh::session_jsonl::JsonlStore;
use minidsh::session_postgres::PostgresStore;
use std::collections::HashMap;
use std::sync::Arc;

/// The name of the store in the user's home, which is the default.
pub(crate) const HOME_STORE: &str = "home";
/// A name that has this is a URL, and any other is a folder.
pub(crate) const SCHEME_END: &str = "://";

type Connecting = BoxFuture<'static, Result<Arc<dyn Store>, SessionError>>;
type Connect = dyn Fn(String) -> Connecting + Send + Sync;

/// How to connect to a store, by the scheme of its URL.
#[derive(Clone)]
pub(crate) struct Stores {
    by_scheme: HashMap<String, Arc<Connect>>,
}

impl Stores {
    pub(crate) fn built_in() -> Self {
        let mut stores = Stores { by_scheme: HashMap::new() };
        for scheme in ["postgres", "postgresql"] {
            stores.add(scheme, |url| async move { PostgresStore::connect(&url).await });
        }
        stores
    }

    pub(crate) fn add<S, F>(
        &mut self,
        scheme: &str,
        connect: impl Fn(String) -> F + Send + Sync + 'static,
    ) where
        S: Store,
        F: Future<Output = Result<S, SessionError>> + Send + 'static,
    {
        let connect = move |url| -> Connecting {
            let connecting = connect(url);
            Box::pin(async move {
                let store: Arc<dyn Store> = Arc::new(connecting.await?);
                Ok(store)
            })
        };
        self.by_scheme.insert(scheme.to_owned(), Arc::new(connect));
    }

    /// Opens the store that `name` stands for: the home's, a folder, or a URL.
    pub(crate) async fn open(
        &self,
        name: &str,
        home: &Home,
    ) -> Result<Arc<dyn Store>, CodingError> {
        if name == HOME_STORE {
            return Ok(Arc::new(JsonlStore::new(home.sessions())));
        }
        let Some((scheme, _)) = name.split_once(SCHEME_END) else {
            return Ok(Arc::new(JsonlStore::new(name)));
        };
        // The URL is not quoted, since it may hold a password.
        let Some(connect) = self.by_scheme.get(scheme) else {
            return Err(CodingError::settings("a store is a postgres:// URL, a folder, or `home`"));
        };
        Ok(connect(name.to_owned()).await?)
    }
}
