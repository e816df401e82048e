//! Turns the bearer of an HTTP request into a caller.

use std::collections::HashMap;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode, header};
use parking_lot::Mutex;

use crate::contract::Code;
use crate::identity::{EntryPoint, Identity, Keys, SharedKeys};
use crate::pipeline::Host;
use crate::secrets::Secret;
use crate::text;

/// Checking a signature takes longer than a whole call, so checked tokens are remembered.
const MAX_REMEMBERED: usize = 1024;

/// How callers prove who they are.
pub struct Credentials {
    /// The profile being served, which the static bearer stands for.
    pub served: Arc<Identity>,
    pub bearer: Bearer,
    pub keys: SharedKeys,
}

#[derive(PartialEq)]
pub enum Bearer {
    /// A request without a token is let in as `served`.
    NotNeeded,
    Given(Secret),
    OfKeys,
}

/// A caller, and the keys by which it was recognised.
type Checked = (Arc<Identity>, Arc<Keys>);

pub struct Authenticator {
    host: Arc<Host>,
    credentials: Credentials,
    /// By the token's digest, so that looking one up reveals nothing by its timing.
    checked: Mutex<HashMap<String, Checked>>,
}

fn bearer_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Authenticator {
    pub fn new(host: Arc<Host>, credentials: Credentials) -> Self {
        Self { host, credentials, checked: Mutex::default() }
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Arc<Identity>, String> {
        let Credentials { served, bearer, keys } = &self.credentials;
        let presented = bearer_in(headers);
        let keys = keys.load_full();
        let bearer = match bearer {
            Bearer::NotNeeded => None,
            Bearer::Given(secret) => Some(secret),
            Bearer::OfKeys => Some(&keys.http_bearer),
        };
        if presented.map(Secret::from).as_ref() == bearer {
            return Ok(Arc::clone(served));
        }
        let token = presented.ok_or("Send `Authorization: Bearer` with the bearer from `creel token --bearer`, or a token from `creel token`.")?;
        let digest = text::digest(token);
        if let Some((identity, _)) =
            self.checked.lock().get(&digest).filter(|it| Arc::ptr_eq(&it.1, &keys))
        {
            return Ok(Arc::clone(identity));
        }
        let identity = Arc::new(if Secret::from(token) == keys.plugin_connection() {
            Identity::of_plugin()
        } else {
            Identity::of_token(keys.verify(token).map_err(|error| error.to_string())?)
        });
        let mut checked = self.checked.lock();
        if checked.len() >= MAX_REMEMBERED {
            checked.clear();
        }
        checked.insert(digest, (Arc::clone(&identity), keys));
        Ok(identity)
    }

    fn reject(&self, identity: Option<&Identity>, message: String) -> Response {
        self.host.note_failed_login(identity, &message);
        (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, r#"Bearer realm="creel""#)], message)
            .into_response()
    }

    /// The holder of the bearer for metrics. Its profile's name is one that no profile can have.
    pub fn scraper(&self, headers: &HeaderMap) -> Option<Arc<Identity>> {
        (Secret::from(bearer_in(headers)?) == self.credentials.keys.load().metrics())
            .then(|| Identity::of_profile("(metrics)").into())
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Identity>, Response> {
        let identity = self.identify(headers).map_err(|message| self.reject(None, message))?;
        match self.host.active_profile(&self.host.snapshot(), &identity).await {
            Ok(_) => Ok(identity),
            // It is admitted call by call, by its tickets.
            Err(_) if identity.entry_point == EntryPoint::Plugin => Ok(identity),
            Err(failure) if failure.code == Code::Unavailable => {
                Err((StatusCode::SERVICE_UNAVAILABLE, failure.render()).into_response())
            }
            Err(failure) => Err(self.reject(Some(&identity), failure.message)),
        }
    }
}
