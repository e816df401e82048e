//! Logs in to a remote server with OAuth, and keeps the token fresh.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, ClientCredentialsConfig,
    CredentialStore, InMemoryCredentialStore, InMemoryStateStore, OAuthClientConfig,
    StoredCredentials, WWWAuthenticateParams,
};
use tokio::net::TcpListener;
use url::Url;

use super::ServerError;
use super::error::innermost;
use super::logins::{Login, LoginSlot};
use crate::config::{Home, OAuthEntry};
use crate::contract::ConfigError;
use crate::files::{self, PrivateDir};
use crate::secrets::Secret;
use crate::{net, text};

/// How long a person has to log in.
const BROWSER_TIMEOUT: Duration = Duration::from_mins(5);

/// How long to wait for another process that is renewing the token.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(60);

const CLOSING_PAGE: &str = "You can close this page. Creel goes on in the terminal.";

#[derive(Clone, PartialEq)]
pub struct OAuth {
    url: Url,
    entry: OAuthEntry,
    client_secret: Option<Secret>,
    slot: LoginSlot,
    folder: PathBuf,
}

impl From<AuthError> for ServerError {
    fn from(error: AuthError) -> Self {
        let (outer, inner) = (error.to_string(), innermost(&error));
        Self::Login(if outer.contains(&inner) { outer } else { format!("{outer} ({inner})") })
    }
}

impl OAuth {
    pub fn resolve(
        name: &str,
        url: &Url,
        entry: &OAuthEntry,
        home: &Home,
    ) -> Result<Self, ConfigError> {
        let secret = entry.client_secret.as_ref().map(|secret| secret.read(home)).transpose();
        Ok(Self {
            url: url.clone(),
            entry: entry.clone(),
            client_secret: secret
                .map_err(|message| ConfigError { key: "oauth.client-secret".into(), message })?,
            slot: LoginSlot::new(home, name),
            folder: super::folder(home, name),
        })
    }

    fn login(&self) -> Result<Option<Login>, ServerError> {
        let is_ours = |login: &Login| {
            login.url == text::digest(self.url.as_str())
                && self.entry.client_id.as_ref().is_none_or(|id| *id == login.credentials.client_id)
        };
        Ok(self.slot.get()?.filter(is_ours))
    }

    pub fn unmet_challenge(&self) -> Result<Option<String>, ServerError> {
        Ok(self.login()?.and_then(|login| login.unmet_challenge))
    }

    /// Keeps what the server asked for, such as a further scope, for the next login.
    pub fn note_challenge(&self, challenge: &str) -> ServerError {
        if WWWAuthenticateParams::parse(challenge, &self.url).is_insufficient_scope() {
            let unmet_challenge = Some(challenge.into());
            let _ = self.slot.change(|login| Some(Login { unmet_challenge, ..login? }));
        }
        ServerError::Unauthorized(challenge.into())
    }

    /// The token to send, in place of one that was `refused`. `None` if a person must log in.
    pub async fn token(
        self: &Arc<Self>,
        refused: Option<&str>,
    ) -> Result<Option<String>, ServerError> {
        let login = self.login()?;
        let (token, is_due) = match &login {
            Some(login) => (
                login.access_token(),
                login.is_expiring() || login.access_token().as_deref() == refused,
            ),
            None => (None, self.entry.client_credentials),
        };
        if !is_due {
            return Ok(token);
        }
        // In a task of its own, as a refresh token that has been spent must not be lost with a call.
        let (oauth, old) = (Arc::clone(self), token.clone());
        let renewed = tokio::spawn(async move { oauth.renew(old).await }).await;
        match renewed.map_err(|panic| ServerError::Login(panic.to_string()))? {
            // The old one may have a few seconds left.
            Ok(None) | Err(_) if refused.is_none() && token.is_some() => Ok(token),
            renewed => renewed,
        }
    }

    /// One process renews the token, and those that waited for it use the result.
    async fn renew(&self, old: Option<String>) -> Result<Option<String>, ServerError> {
        let folder = PrivateDir::create(&self.folder)?;
        let _lock = files::lock_when_free(&folder, "login.lock", RENEWAL_TIMEOUT).await?;
        let login = self.login()?;
        if let Some(token) =
            login.as_ref().and_then(Login::access_token).filter(|it| Some(it) != old.as_ref())
        {
            return Ok(Some(token));
        }
        if self.entry.client_credentials {
            self.log_in_as_client(login.map(|it| it.challenge)).await?;
        } else if let Some(login) = login {
            let (mut manager, store) = self.discover(Some(&login.challenge)).await?;
            let (id, secret) = (&login.credentials.client_id, login.client_secret.as_ref());
            manager.configure_client(self.client(id, self.url.as_str(), secret))?;
            store.save(login.credentials.clone()).await?;
            match manager.refresh_token().await {
                Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                    return Ok(None);
                }
                refreshed => refreshed?,
            };
            let credentials = credentials_in(&store).await?;
            self.slot.change(|now| Some(Login { credentials, ..now? }))?;
        }
        Ok(self.login()?.and_then(|login| login.access_token()))
    }

    /// `given_secret` is the one from Creel's own registration.
    fn client(&self, id: &str, redirect: &str, given_secret: Option<&Secret>) -> OAuthClientConfig {
        let mut client = OAuthClientConfig::new(id, redirect);
        client.client_secret =
            self.client_secret.as_ref().or(given_secret).map(|it| it.expose().into());
        client
    }

    /// Finds the server's authorization server.
    async fn discover(
        &self,
        challenge: Option<&str>,
    ) -> Result<(AuthorizationManager, InMemoryCredentialStore), ServerError> {
        // rmcp's own HTTP client needs the cryptography that this sets up.
        drop(net::http_client());
        let (mut manager, store) =
            (AuthorizationManager::new(self.url.clone()).await?, InMemoryCredentialStore::new());
        manager.set_credential_store(store.clone());
        let metadata = manager.resolve_metadata_from_challenge(challenge).await?.metadata;
        let endpoints = [&metadata.authorization_endpoint, &metadata.token_endpoint];
        let is_safe = |url: &String| Url::parse(url).is_ok_and(|url| is_private_channel(&url));
        if !endpoints.into_iter().chain(&metadata.registration_endpoint).all(is_safe) {
            return Err(ServerError::Login("its authorization server does not use HTTPS".into()));
        }
        // A registered client's secret is for the authorization server that it was first used with.
        let first = self.login()?.and_then(|login| login.credentials.issuer);
        let issuer = metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint);
        if self.client_secret.is_some() && first.is_some_and(|first| first != *issuer) {
            return Err(ServerError::Login(
                "it now names another authorization server. If you expect that, remove the server and add it again".into(),
            ));
        }
        manager.set_metadata(metadata);
        Ok((manager, store))
    }

    /// What the server asks for, what the entry adds, and what an earlier login already had.
    async fn scopes(&self, manager: &AuthorizationManager) -> Result<Vec<String>, ServerError> {
        let mut scopes = manager.select_initial_scopes(&[]).await;
        let earlier = self.login()?.map(|login| login.credentials.granted_scopes);
        for scope in earlier.iter().flatten().chain(&self.entry.scopes) {
            if !scopes.contains(scope) {
                scopes.push(scope.clone());
            }
        }
        Ok(scopes)
    }

    fn keep(
        &self,
        challenge: String,
        client_secret: Option<Secret>,
        credentials: StoredCredentials,
    ) -> Result<(), ServerError> {
        let url = text::digest(self.url.as_str());
        let login = Login { url, challenge, unmet_challenge: None, client_secret, credentials };
        Ok(self.slot.change(|_| Some(login))?)
    }

    async fn log_in_as_client(&self, challenge: Option<String>) -> Result<(), ServerError> {
        let challenge = challenge.filter(|it| !it.is_empty());
        let (mut manager, store) = self.discover(challenge.as_deref()).await?;
        let client = ClientCredentialsConfig::ClientSecret {
            client_id: self.entry.client_id.clone().unwrap_or_default(),
            client_secret: self
                .client_secret
                .as_ref()
                .map(Secret::expose)
                .unwrap_or_default()
                .into(),
            scopes: self.scopes(&manager).await?,
            resource: Some(self.url.to_string()),
        };
        manager.configure_client_credentials(&client)?;
        manager.exchange_client_credentials(&client).await?;
        self.keep(challenge.unwrap_or_default(), None, credentials_in(&store).await?)
    }

    /// `open_page` takes the person to the page on which they log in.
    pub async fn log_in(
        &self,
        challenge: String,
        open_page: &dyn Fn(&str),
    ) -> Result<(), ServerError> {
        if self.entry.client_credentials {
            return self.log_in_as_client(Some(challenge)).await;
        }
        let (mut manager, _) = self.discover(Some(&challenge)).await?;
        let unheard =
            |error| ServerError::Login(format!("its `oauth.port` cannot be listened on ({error})"));
        let listener = TcpListener::bind(("127.0.0.1", self.entry.port)).await.map_err(unheard)?;
        let origin = format!("http://{}", listener.local_addr().map_err(unheard)?);
        let (redirect, scopes) = (format!("{origin}/callback"), self.scopes(&manager).await?);

        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = match &self.entry.client_id {
            Some(id) => self.client(id, &redirect, None),
            None => manager.register_client("Creel", &redirect, &scopes).await.map_err(|error| {
                ServerError::Login(format!(
                    "it did not register Creel ({error}). Give it a token with `--config headers.Authorization.secret=NAME`, or a client with `--config oauth.client-id=ID`"
                ))
            })?,
        };
        let states = InMemoryStateStore::new();
        manager.set_state_store(states.clone());
        manager.configure_client(client.clone())?;
        let page = manager.get_authorization_url(&scopes).await?;

        open_page(&page);
        let returning = await_browser(listener, origin, parameter(&page, "state"));
        let returned = tokio::time::timeout(BROWSER_TIMEOUT, returning).await.ok().flatten();
        let returned =
            returned.ok_or_else(|| ServerError::Login("nobody finished logging in".into()))?;
        if let Some(error) = parameter(&returned, "error") {
            return Err(ServerError::Login(format!("the login ended with `{error}`")));
        }
        // A code can be sent only once, and the old connection may have died while the person typed.
        let (mut manager, store) = self.discover(Some(&challenge)).await?;
        let given_secret =
            client.client_secret.as_deref().filter(|_| self.entry.client_id.is_none());
        manager.set_state_store(states);
        manager.configure_client(client.clone())?;
        let AuthorizationCallback { code, csrf_token, issuer, .. } =
            AuthorizationCallback::from_redirect_url(&returned)?;
        manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
        self.keep(challenge, given_secret.map(Secret::from), credentials_in(&store).await?)
    }
}

async fn credentials_in(store: &InMemoryCredentialStore) -> Result<StoredCredentials, AuthError> {
    store.load().await?.ok_or(AuthError::AuthorizationRequired)
}

fn parameter(url: &str, name: &str) -> Option<String> {
    Url::parse(url).ok()?.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// The address at which the browser returns. A request without this login's `state` is ignored.
async fn await_browser(
    listener: TcpListener,
    origin: String,
    state: Option<String>,
) -> Option<String> {
    let (sender, mut returned) = tokio::sync::mpsc::channel(1);
    let answer = async move |uri: http::Uri| {
        let url = format!("{origin}{uri}");
        if parameter(&url, "state") != state {
            return Err(http::StatusCode::BAD_REQUEST);
        }
        let _ = sender.try_send(url);
        Ok(CLOSING_PAGE)
    };
    let serving = axum::serve(listener, Router::new().route("/callback", get(answer)));
    tokio::select! {
        url = returned.recv() => url,
        _ = serving.into_future() => None,
    }
}

/// Whether a credential may be sent there.
pub fn is_private_channel(url: &Url) -> bool {
    let is_near = || url.host_str().is_some_and(net::is_loopback_or_tailscale);
    url.scheme() == "https" || url.scheme() == "http" && is_near()
}
