//! OCI registries, in the CNCF layout for WebAssembly: a config and one `application/wasm` layer.

use bytes::Bytes;
use bytesize::ByteSize;
use oci_client::client::{Client, ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use reqwest::StatusCode;
use reqwest::header::ACCEPT;
use serde_json::json;
use url::Url;

use super::{Artifact, PackagingError, Result, download};
use crate::config::Environment;
use crate::runtime::LARGEST_FILE;
use crate::text;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const LARGEST_MANIFEST: ByteSize = ByteSize::mib(4);

/// Parses a reference that names its registry. The library would assume Docker Hub.
pub fn reference(text: &str) -> Result<Reference> {
    let text = text.strip_prefix("oci://").unwrap_or(text);
    let names_registry = |parsed: &Reference| {
        text.split_once('/').is_some_and(|(host, _)| host == parsed.registry())
    };
    text.parse().ok().filter(names_registry).ok_or_else(|| PackagingError::Reference(text.into()))
}

struct Repository<'a> {
    reference: &'a Reference,
    url: Url,
    login: RegistryAuth,
    oci: Client,
    http: reqwest::Client,
}

impl<'a> Repository<'a> {
    fn open(reference: &'a Reference, environment: &Environment) -> Result<Self> {
        let url = |scheme: &str| {
            let (host, name) = (reference.resolve_registry(), reference.repository());
            Url::parse(&format!("{scheme}://{host}/v2/{name}/"))
                .map_err(|_| PackagingError::Reference(reference.whole()))
        };
        let (url, protocol) = match url("http")? {
            plain if download::is_loopback(&plain) => (plain, ClientProtocol::Http),
            _ => (url("https")?, ClientProtocol::Https),
        };
        let http = download::client(&url)?;
        let login = environment.registry_login(reference.registry());
        let login = login.map_or(RegistryAuth::Anonymous, |(user, password)| {
            RegistryAuth::Basic(user.into(), password.expose().into())
        });
        let config = ClientConfig {
            protocol,
            connect_timeout: Some(download::LONGEST_SILENCE),
            read_timeout: Some(download::LONGEST_SILENCE * 4),
            ..ClientConfig::default()
        };
        let oci = Client::try_from(config).map_err(|error| download::failed(&error))?;
        Ok(Self { reference, url, login, oci, http })
    }

    fn refusal(&self) -> PackagingError {
        PackagingError::Login(self.reference.registry().into())
    }

    fn explain(&self, error: OciDistributionError) -> PackagingError {
        match error {
            OciDistributionError::AuthenticationFailure(_)
            | OciDistributionError::UnauthorizedError { .. }
            | OciDistributionError::ServerError { code: 401 | 403, .. } => self.refusal(),
            other => download::failed(&other),
        }
    }

    /// The bearer token that the registry wants, if it uses them.
    async fn log_in(&self, operation: RegistryOperation) -> Result<Option<String>> {
        let token = self.oci.auth(self.reference, &self.login, operation).await;
        token.map_err(|error| self.explain(error))
    }

    /// The library's own downloads have no bound, and follow any redirect.
    async fn get(&self, path: &str, token: Option<&str>, most: ByteSize) -> Result<Bytes> {
        let request = self.http.get(format!("{}{path}", self.url));
        let request = match (token, &self.login) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
            (None, _) => request,
        };
        let response = request.header(ACCEPT, OCI_IMAGE_MEDIA_TYPE).send().await?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.refusal());
        }
        download::body(response, most).await
    }
}

pub async fn pull(reference: &Reference, environment: &Environment) -> Result<Bytes> {
    let repository = Repository::open(reference, environment)?;
    let token = repository.log_in(RegistryOperation::Pull).await?;
    let version = reference.digest().or(reference.tag()).unwrap_or("latest");
    let manifest =
        repository.get(&format!("manifests/{version}"), token.as_deref(), LARGEST_MANIFEST).await?;
    reference.digest().map(|digest| require_digest(&manifest, digest)).transpose()?;

    let manifest: OciImageManifest =
        serde_json::from_slice(&manifest).map_err(|_| PackagingError::Layout)?;
    let [layer] = manifest.layers.as_slice() else { return Err(PackagingError::Layout) };
    let hex = layer.digest.strip_prefix("sha256:").filter(|hex| text::is_name(hex, 64, false));
    if layer.media_type != LAYER_TYPE || hex.is_none() {
        return Err(PackagingError::Layout);
    }
    let bytes =
        repository.get(&format!("blobs/{}", layer.digest), token.as_deref(), LARGEST_FILE).await?;
    require_digest(&bytes, &layer.digest)?;
    Ok(bytes)
}

fn require_digest(bytes: &[u8], digest: &str) -> Result<()> {
    let matches = digest.strip_prefix("sha256:") == Some(&text::digest(bytes));
    matches.then_some(()).ok_or_else(|| PackagingError::Digest(digest.into()))
}

/// Returns a reference to what was pushed, which no later push can change.
pub async fn push(artifact: &Artifact, text: &str, environment: &Environment) -> Result<String> {
    let reference = reference(text)?;
    let repository = Repository::open(&reference, environment)?;
    repository.log_in(RegistryOperation::Push).await?;

    let config = json!({
        "created": jiff::Timestamp::now(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", artifact.digest)],
        "component": { "imports": artifact.imports, "exports": artifact.exports },
    });
    let config = Config::new(text::json(&config), CONFIG_TYPE.into(), None);
    let layers = [ImageLayer::new(artifact.bytes.clone(), LAYER_TYPE.into(), None)];
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.into()),
        ..OciImageManifest::build(&layers, &config, None)
    };
    let Repository { oci, login, .. } = &repository;
    let pushing = async {
        oci.push(&reference, &layers, config, login, Some(manifest)).await?;
        oci.fetch_manifest_digest(&reference, login).await
    };
    let digest = pushing.await.map_err(|error| repository.explain(error))?;
    Ok(format!("{}/{}@{digest}", reference.registry(), reference.repository()))
}
