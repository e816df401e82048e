//! OCI registries, in the CNCF layout for WebAssembly: a config and one `application/wasm` layer.

use bytes::Bytes;
use bytesize::ByteSize;
use oci_client::Reference;
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{Artifact, PackagingError, Result, download};
use crate::config::Environment;
use crate::runtime::MAX_FILE_SIZE;
use crate::secrets::Secret;
use crate::text;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const MAX_MANIFEST_SIZE: ByteSize = ByteSize::mib(4);
const MAX_TOKEN_SIZE: ByteSize = ByteSize::mib(1);

/// Parses a reference that names its registry. The library would assume Docker Hub.
pub fn reference(text: &str) -> Result<Reference> {
    let text = text.strip_prefix("oci://").unwrap_or(text);
    let names_registry = |parsed: &Reference| {
        text.split_once('/').is_some_and(|(host, _)| host == parsed.registry())
    };
    text.parse().ok().filter(names_registry).ok_or_else(|| PackagingError::Reference(text.into()))
}

/// The library's own requests read replies of any size, and take a password to any address.
struct Repository<'a> {
    reference: &'a Reference,
    url: Url,
    login: Option<(String, Secret)>,
    /// If the registry uses them.
    token: Option<String>,
    http: reqwest::Client,
}

impl<'a> Repository<'a> {
    /// `actions` are those of the token's scope.
    async fn open(
        reference: &'a Reference,
        environment: &Environment,
        actions: &str,
    ) -> Result<Self> {
        let url = |scheme: &str| {
            let (host, name) = (reference.resolve_registry(), reference.repository());
            Url::parse(&format!("{scheme}://{host}/v2/{name}/"))
                .map_err(|_| PackagingError::Reference(reference.whole()))
        };
        let url = Some(url("http")?).filter(download::is_loopback).unwrap_or(url("https")?);
        let http = download::client(&url)?;
        let login = environment.registry_login(reference.registry());
        let login = login.map(|(user, password)| (user.into(), password.expose().into()));
        let mut repository = Self { reference, url, login, token: None, http };
        repository.token = repository.fetch_token(actions).await?;
        Ok(repository)
    }

    async fn fetch_token(&self, actions: &str) -> Result<Option<String>> {
        let greeting = self.http.get(self.resolve("/v2/")?).send().await?;
        let challenge = greeting.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let parameter = |name| bearer_parameter(challenge?, name);
        let Some(realm) = parameter("realm") else { return Ok(None) };
        let mut url = self.resolve(realm)?;
        let scope = format!("repository:{}:{actions}", self.reference.repository());
        let service = parameter("service").map(|service| ("service", service));
        url.query_pairs_mut().append_pair("scope", &scope).extend_pairs(service);

        let response = self.send(download::onward(&self.url, &url)?.get(url)).await?;
        let answer = download::body(response, MAX_TOKEN_SIZE).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Some(token.ok_or_else(|| self.refusal())?.into()))
    }

    fn resolve(&self, address: &str) -> Result<Url> {
        self.url.join(address).map_err(|error| download::failed(&error))
    }

    fn refusal(&self) -> PackagingError {
        PackagingError::Login(self.reference.registry().into())
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = match (&self.token, &self.login) {
            (Some(token), _) => request.bearer_auth(token),
            (None, Some((user, password))) => request.basic_auth(user, Some(password.expose())),
            (None, None) => request,
        };
        let response = request.send().await?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.refusal());
        }
        Ok(response.error_for_status()?)
    }

    async fn get(&self, path: &str, most: ByteSize) -> Result<Bytes> {
        let request = self.http.get(self.resolve(path)?).header(ACCEPT, OCI_IMAGE_MEDIA_TYPE);
        download::body(self.send(request).await?, most).await
    }

    async fn upload(&self, blob: Bytes) -> Result<()> {
        let request = self.http.post(self.resolve("blobs/uploads/")?).header(CONTENT_LENGTH, 0);
        let begun = self.send(request).await?;
        let place = begun.headers().get(LOCATION).and_then(|place| place.to_str().ok());
        let nowhere = || PackagingError::Transfer("the registry named no place to upload".into());
        let mut url = self.resolve(place.ok_or_else(nowhere)?)?;
        url.query_pairs_mut().append_pair("digest", &format!("sha256:{}", text::digest(&blob)));

        let is_registry = url.origin() == self.url.origin();
        let request = download::onward(&self.url, &url)?.put(url);
        let request = request.header(CONTENT_TYPE, "application/octet-stream").body(blob);
        match is_registry {
            true => self.send(request).await?,
            // Such an address carries its own signature.
            false => request.send().await?.error_for_status()?,
        };
        Ok(())
    }
}

/// From a challenge such as `Bearer realm="https://a.test/token",service="a.test"`.
fn bearer_parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (scheme, parameters) = challenge.split_once(' ')?;
    let mut pairs = parameters.split(',').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    scheme.eq_ignore_ascii_case("bearer").then(|| value.trim().trim_matches('"'))
}

pub async fn pull(reference: &Reference, environment: &Environment) -> Result<Bytes> {
    let repository = Repository::open(reference, environment, "pull").await?;
    let manifest = repository.get(&manifest_path(reference), MAX_MANIFEST_SIZE).await?;
    reference.digest().map(|digest| require_digest(&manifest, digest)).transpose()?;

    let manifest: OciImageManifest =
        serde_json::from_slice(&manifest).map_err(|_| PackagingError::Layout)?;
    let [layer] = manifest.layers.as_slice() else { return Err(PackagingError::Layout) };
    let hex = layer.digest.strip_prefix("sha256:").filter(|hex| text::is_name(hex, 64, false));
    if layer.media_type != LAYER_TYPE || hex.is_none() {
        return Err(PackagingError::Layout);
    }
    let bytes = repository.get(&format!("blobs/{}", layer.digest), MAX_FILE_SIZE).await?;
    require_digest(&bytes, &layer.digest)?;
    Ok(bytes)
}

fn manifest_path(reference: &Reference) -> String {
    format!("manifests/{}", reference.digest().or(reference.tag()).unwrap_or("latest"))
}

fn require_digest(bytes: &[u8], digest: &str) -> Result<()> {
    let matches = digest.strip_prefix("sha256:") == Some(&text::digest(bytes));
    matches.then_some(()).ok_or_else(|| PackagingError::Digest(digest.into()))
}

/// Returns a reference to what was pushed, which no later push can change.
pub async fn push(artifact: &Artifact, text: &str, environment: &Environment) -> Result<String> {
    let reference = reference(text)?;
    let repository = Repository::open(&reference, environment, "pull,push").await?;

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
    let [layer] = layers;
    repository.upload(layer.data).await?;
    repository.upload(config.data).await?;
    let manifest = json!(manifest).to_string();
    let digest = text::digest(&manifest);
    let request = repository.http.put(repository.resolve(&manifest_path(&reference))?);
    repository.send(request.header(CONTENT_TYPE, OCI_IMAGE_MEDIA_TYPE).body(manifest)).await?;
    Ok(format!("{}/{}@sha256:{digest}", reference.registry(), reference.repository()))
}
