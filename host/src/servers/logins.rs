//! The OAuth logins to remote servers, which all processes of a home share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rmcp::transport::StoredCredentials;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{Home, LOGINS_FILE};
use crate::files::{self, FileError, Format, PrivateDir};
use crate::secrets::{self, Secret};

/// A token is renewed this long before its end, or halfway if it is short-lived.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);

#[derive(Clone, Deserialize, Serialize)]
pub struct Login {
    /// The digest of the server's URL. The token goes nowhere else.
    pub url: String,
    /// The `WWW-Authenticate` header that led to the authorization server.
    pub challenge: String,
    /// A later one, which this login did not satisfy.
    pub unmet_challenge: Option<String>,
    /// What the authorization server gave out when Creel registered.
    pub client_secret: Option<Secret>,
    pub credentials: StoredCredentials,
}

impl Login {
    fn tokens(&self) -> Value {
        json!(self.credentials.token_response)
    }

    pub fn access_token(&self) -> Option<String> {
        self.tokens()["access_token"].as_str().map(String::from)
    }

    pub fn is_expiring(&self) -> bool {
        let lifetime = self.tokens()["expires_in"].as_u64().map(Duration::from_secs);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        lifetime.zip(self.credentials.token_received_at).is_some_and(|(lifetime, received)| {
            now.saturating_sub(Duration::from_secs(received))
                >= lifetime - RENEWAL_MARGIN.min(lifetime / 2)
        })
    }
}

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    logins: BTreeMap<String, Login>,
}

impl Format for Stored {
    const VERSION: u32 = 1;
}

/// One server's place in the file.
#[derive(Clone, PartialEq)]
pub struct LoginSlot {
    directory: PathBuf,
    server: String,
}

fn load(directory: &Path) -> Result<Stored, FileError> {
    Ok(files::load(&directory.join(LOGINS_FILE))?.unwrap_or_default())
}

impl LoginSlot {
    pub fn new(home: &Home, server: &str) -> Self {
        Self { directory: home.data.clone(), server: server.into() }
    }

    /// Its tokens are masked from here on.
    pub fn get(&self) -> Result<Option<Login>, FileError> {
        let login = load(&self.directory)?.logins.remove(&self.server);
        if let Some(login) = &login {
            let tokens = login.tokens();
            let tokens = ["access_token", "refresh_token"].map(|key| tokens[key].as_str());
            let secret = login.client_secret.as_ref().map(Secret::expose);
            tokens.into_iter().chain([secret]).flatten().for_each(secrets::hold_for_good);
        }
        Ok(login)
    }

    pub fn change(
        &self,
        change: impl FnOnce(Option<Login>) -> Option<Login>,
    ) -> Result<(), FileError> {
        let directory = PrivateDir::create(&self.directory)?;
        let _lock = directory.lock()?;
        let mut stored = load(&self.directory)?;
        let changed = change(stored.logins.remove(&self.server));
        stored.logins.extend(changed.map(|login| (self.server.clone(), login)));
        directory.save(LOGINS_FILE, &stored)
    }
}

pub fn forget_login(home: &Home, server: &str) -> Result<(), FileError> {
    let slot = LoginSlot::new(home, server);
    slot.get()?.map_or(Ok(()), |_| slot.change(|_| None))
}
