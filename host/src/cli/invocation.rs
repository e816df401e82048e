//! What every command starts from: the home, the environment and the caller.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::CliError;
use super::storage::Storage;
use crate::audit::{Audit, Event, Log, Record, Span, Verifier};
use crate::capabilities::Services;
use crate::clients::Launch;
use crate::config::{Config, Environment, Home};
use crate::gateway::Gateways;
use crate::identity::{EntryPoint, Identity, Keys, Thread, TokenError};
use crate::pipeline::Host;
use crate::runtime::{Loader, Profiles};
use crate::state::{Shared, State};

const DEFAULT_PROFILE: &str = "operator";

pub struct Invocation {
    pub home: Home,
    pub environment: Environment,
    /// As given on the command line.
    pub profile: Option<String>,
    pub mock: bool,
    /// The shared store, if there is one, and how long audit records are kept.
    storage: OnceCell<(Option<Arc<Shared>>, Option<Duration>)>,
}

impl Invocation {
    pub fn load(profile: Option<String>, mock: bool) -> Result<Self, CliError> {
        let home = Home::locate()?;
        let environment = Environment::load(&home)?;
        let by_variable = environment.flag("OPENCLAW_MOCK")?;
        if let Some((path, _)) =
            environment.files().find(|(_, names)| by_variable && names.contains(&"OPENCLAW_MOCK"))
        {
            tracing::warn!(
                "{} sets OPENCLAW_MOCK, so no call reaches a real gateway.",
                path.display()
            );
        }
        Ok(Self { mock: mock || by_variable, home, environment, profile, storage: OnceCell::new() })
    }

    pub fn config(&self) -> Result<Config, CliError> {
        Ok(Config::load(&self.home)?)
    }

    pub fn profile_or_default(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    pub fn gateways(&self) -> Result<Gateways, CliError> {
        let variables = self.environment.gateway()?;
        // Opening the store has its credentials masked, which they must be under the mock too.
        let real = Gateways::new(&self.home, variables.clone());
        Ok(if self.mock { Gateways::mock(variables) } else { real })
    }

    /// Whether Creel knows a gateway without this shell's variables and directory.
    pub fn has_stored_gateway(&self) -> bool {
        let in_file = |(path, names): (&Path, Vec<&str>)| {
            path.starts_with(&self.home.config) && names.contains(&"OPENCLAW_GATEWAY_URL")
        };
        self.environment.files().any(in_file) || self.gateways().is_ok_and(|all| all.has_saved())
    }

    async fn storage(&self) -> Result<&(Option<Arc<Shared>>, Option<Duration>), CliError> {
        let open = async || {
            let Storage { store, retention } = Storage::load(&self.home)?;
            let Some(address) = store else { return Ok((None, retention)) };
            Ok((Some(Box::pin(Shared::open(&address)).await?), retention))
        };
        self.storage.get_or_try_init(open).await
    }

    pub async fn shared(&self) -> Result<Option<&Arc<Shared>>, CliError> {
        Ok(self.storage().await?.0.as_ref())
    }

    pub async fn state(&self) -> Result<State, CliError> {
        Ok(State::new(&self.home.data, self.shared().await?))
    }

    pub async fn audit(&self) -> Result<Audit, CliError> {
        let (shared, retention) = self.storage().await?;
        Ok(Audit::new(&self.home, shared.as_ref(), *retention))
    }

    pub async fn log(&self, span: Span) -> Result<Log, CliError> {
        Ok(Log::open(&self.home, self.shared().await?, span).await?)
    }

    pub async fn verifier(&self, since: Option<Timestamp>) -> Result<Verifier<'_>, CliError> {
        let (shared, retention) = self.storage().await?;
        Ok(Verifier { home: &self.home, shared: shared.as_ref(), retention: *retention, since })
    }

    /// The keys in force, if any were made. The home's are masked even where the store's count.
    pub async fn keys(&self) -> Result<Option<Keys>, CliError> {
        let own = Keys::load(&self.home.data)?;
        match self.shared().await? {
            Some(shared) => Ok(Some(shared.keys().await?)),
            None => Ok(own),
        }
    }

    pub async fn keys_or_create(&self) -> Result<Keys, CliError> {
        Ok(self.keys().await?.map_or_else(|| Keys::load_or_create(&self.home.data), Ok)?)
    }

    /// How another program can start this Creel, with this home and profile.
    pub fn launch(&self) -> Result<Launch, CliError> {
        let text = |path: &Path| {
            path.to_str().map(String::from).ok_or_else(|| {
                CliError::Refused(format!(
                    "A client cannot be given {path:?}, which is not UTF-8. Move it."
                ))
            })
        };
        let variables =
            Home::variables().into_iter().map(|(name, path)| text(&path).map(|it| (name, it)));
        Ok(Launch {
            program: text(&std::env::current_exe()?)?,
            profile: self.profile.clone(),
            mock: self.mock,
            variables: variables.collect::<Result<_, _>>()?,
        })
    }

    /// Loads components without serving them.
    pub fn loader(&self) -> Result<Loader, CliError> {
        let services =
            Services::new(&self.home, self.gateways()?, State::new(&self.home.data, None));
        Ok(Loader::new(&self.home.cache, Arc::new(services)))
    }

    /// Starts a host, and identifies whoever ran the command.
    pub async fn start(&self) -> Result<(Arc<Host>, Arc<Identity>), CliError> {
        self.start_as(self.identity().await?, Profiles::All).await
    }

    /// The same, for a command whose answer goes to the operator and not to a client.
    pub async fn start_for_operator(&self) -> Result<(Arc<Host>, Arc<Identity>), CliError> {
        let identity = self.identity().await?;
        let entry_point =
            if identity.token.is_none() { EntryPoint::CommandLine } else { identity.entry_point };
        self.start_as(Identity { entry_point, ..identity }, Profiles::All).await
    }

    /// The same, for an event of one conversation.
    pub async fn start_in(
        &self,
        conversation: Option<&str>,
        folder: Option<String>,
        thread: Thread,
    ) -> Result<(Arc<Host>, Arc<Identity>), CliError> {
        let Identity { mut principal, token, .. } = self.identity().await?;
        principal.conversation = conversation.map(|id| crate::text::shorten(id.into(), 128));
        principal.folder = folder;
        self.start_as(Identity::new(principal, token).in_thread(thread), Profiles::FirstCallers)
            .await
    }

    async fn start_as(
        &self,
        identity: Identity,
        checked: Profiles,
    ) -> Result<(Arc<Host>, Arc<Identity>), CliError> {
        let kept = (self.state().await?, self.audit().await?);
        let host =
            Host::start(&self.home, self.config()?, self.gateways()?, kept, (&identity, checked))
                .await?;
        match host.active_profile(&host.snapshot(), &identity).await {
            Ok(_) => Ok((Arc::clone(&host), Arc::new(identity))),
            Err(failure) if identity.token.is_some() => {
                Err(self.failed_login(failure.message).await)
            }
            Err(failure) => Err(CliError::Usage(failure.message)),
        }
    }

    async fn identity(&self) -> Result<Identity, CliError> {
        let keys = self.keys().await?;
        let Some(token) = self.environment.caller_token() else {
            return Ok(Identity::of_profile(self.profile_or_default()));
        };
        if token.is_empty() {
            let message = "It is empty. Give it a token from `creel token`, or unset it in the environment and in `.env`.";
            return Err(self.failed_login(message.into()).await);
        }
        let claims = keys.map_or(Err(TokenError::Unknown), |keys| keys.verify(token));
        let claims = match claims {
            Ok(claims) => claims,
            Err(error) => return Err(self.failed_login(error.to_string()).await),
        };
        if self.profile.as_ref().is_some_and(|profile| *profile != claims.principal.profile) {
            return Err(CliError::Usage(format!(
                "CREEL_TOKEN is for the profile `{}`. Leave out --profile.",
                claims.principal.profile
            )));
        }
        Ok(Identity::of_token(claims))
    }

    async fn failed_login(&self, message: String) -> CliError {
        if let Ok(audit) = self.audit().await {
            audit.note(&Record::saying(Event::LoginFailed, &message));
        }
        CliError::Refused(format!("CREEL_TOKEN was refused. {message}"))
    }
}
