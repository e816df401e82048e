//! OCI registries, in the CNCF layout for WebAssembly: a config and one `application/wasm` layer.

use bytes::Bytes;
use bytesize::ByteSize;
use oci_client::Reference;
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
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
    /// Those of a token's scope.
    actions: &'static str,
    /// If the registry uses them.
    token: Option<String>,
    http: reqwest::Client,
}

impl<'a> Repository<'a> {
    async fn open(
        reference: &'a Reference,
        environment: &Environment,
        actions: &'static str,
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
        let mut repository = Self { reference, url, login, actions, token: None, http };
        let greeting = repository.http.get(repository.resolve("/v2/")?).send().await?;
        repository.answer_challenge(&greeting).await?;
        Ok(repository)
    }

    /// Gets a token if the registry asks for one, and says whether it did.
    async fn answer_challenge(&mut self, response: &Response) -> Result<bool> {
        // A server that a redirect led to must not choose where the password goes.
        let is_registry = response.url().origin() == self.url.origin();
        let mut challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenge = challenges
            .find_map(|it| it.to_str().ok().filter(|it| bearer_parameter(it, "realm").is_some()));
        let parameter = |name| bearer_parameter(challenge.filter(|_| is_registry)?, name);
        let Some(realm) = parameter("realm") else { return Ok(false) };
        let mut url = self.resolve(realm)?;
        let scope = format!("repository:{}:{}", self.reference.repository(), self.actions);
        let service = parameter("service").map(|service| ("service", service));
        url.query_pairs_mut().append_pair("scope", &scope).extend_pairs(service);

        self.token = None;
        let response = self.authorized(download::onward(&self.url, &url)?.get(url)).send().await?;
        let answer = download::body(self.accepted(response)?, MAX_TOKEN_SIZE).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        self.token = Some(token.ok_or_else(|| self.refusal())?.into());
        Ok(true)
    }

    fn resolve(&self, address: &str) -> Result<Url> {
        self.url.join(address).map_err(|error| download::failed(&error))
    }

    fn refusal(&self) -> PackagingError {
        PackagingError::Login(self.reference.registry().into())
    }

    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        match (&self.token, &self.login) {
            (Some(token), _) => request.bearer_auth(token),
            (None, Some((user, password))) => request.basic_auth(user, Some(password.expose())),
            (None, None) => request,
        }
    }

    fn accepted(&self, response: Response) -> Result<Response> {
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.refusal());
        }
        Ok(response.error_for_status()?)
    }

    /// Any request may be challenged: some registries ask only then, and a token may have expired.
    async fn send(&mut self, request: RequestBuilder) -> Result<Response> {
        let again = request.try_clone();
        let mut response = self.authorized(request).send().await?;
        if let Some(again) = again
            && response.status() == StatusCode::UNAUTHORIZED
            && self.answer_challenge(&response).await?
        {
            response = self.authorized(again).send().await?;
        }
        self.accepted(response)
    }

    async fn get(&mut self, path: &str, most: ByteSize) -> Result<Bytes> {
        let types = format!("{OCI_IMAGE_MEDIA_TYPE}, {OCI_IMAGE_INDEX_MEDIA_TYPE}");
        let request = self.http.get(self.resolve(path)?).header(ACCEPT, types);
        download::body(self.send(request).await?, most).await
    }

    /// A manifest or a blob, checked against the digest that named it.
    async fn get_by_digest(&mut self, kind: &str, digest: &str, most: ByteSize) -> Result<Bytes> {
        let hex = digest.strip_prefix("sha256:").filter(|hex| text::is_name(hex, 64, false));
        hex.ok_or(PackagingError::Layout)?;
        let bytes = self.get(&format!("{kind}/{digest}"), most).await?;
        require_digest(&bytes, digest).map(|()| bytes)
    }

    async fn upload(&mut self, blob: Bytes) -> Result<()> {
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
    let mut repository = Repository::open(reference, environment, "pull").await?;
    let mut manifest = repository.get(&manifest_path(reference), MAX_MANIFEST_SIZE).await?;
    reference.digest().map(|digest| require_digest(&manifest, digest)).transpose()?;
    if let Some(entries) =
        serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["manifests"].as_array()
    {
        let digest = component_in(entries).ok_or(PackagingError::Layout)?;
        manifest = repository.get_by_digest("manifests", digest, MAX_MANIFEST_SIZE).await?;
    }

    let manifest: OciImageManifest =
        serde_json::from_slice(&manifest).map_err(|_| PackagingError::Layout)?;
    let [layer] = manifest.layers.as_slice() else { return Err(PackagingError::Layout) };
    if layer.media_type != LAYER_TYPE {
        return Err(PackagingError::Layout);
    }
    repository.get_by_digest("blobs", &layer.digest, MAX_FILE_SIZE).await
}

/// The digest of the entry of an image index that suits best. Others may be for other platforms,
/// or be attestations.
fn component_in(entries: &[Value]) -> Option<&str> {
    let rank = |entry: &Value| match &entry["platform"] {
        platform if platform["os"] == "wasip2" || entry["artifactType"] == CONFIG_TYPE => Some(0),
        platform if platform["architecture"] == "wasm" => Some(1),
        platform => platform.is_null().then_some(2),
    };
    entries.iter().filter(|it| rank(it).is_some()).min_by_key(|it| rank(it))?["digest"].as_str()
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
    let mut repository = Repository::open(&reference, environment, "pull,push").await?;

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
