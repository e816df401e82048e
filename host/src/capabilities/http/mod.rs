//! Requests to granted origins, through `wasi:http`. Bodies are held whole, so that a credential
//! is masked wherever the chunks happen to break.

mod grant;
mod unsent;

use std::error::Error as _;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
pub use grant::Origins;
use grant::{Key, Origin};
use http::header::{self, HeaderValue};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use reqwest::Client;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};
use unsent::size_of_headers;
use url::Url;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
};

use super::console::Console;
use super::{CallPermissions, Grant, Sandbox, Services, denied};
use crate::contract::{Code, Effect, Failure};
use crate::{net, secrets};

const MAX_BODY_SIZE: usize = 16 << 20;

/// What the host holds of the requests that one instance has sent, and of their answers.
const MAX_BYTES_HELD: usize = 64 << 20;

/// Further requests of one instance wait their turn.
const MAX_REQUESTS_AT_ONCE: usize = 8;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// With these a server would act on another method than the one that was judged.
const METHOD_OVERRIDES: [&str; 3] =
    ["x-http-method", "x-http-method-override", "x-method-override"];

/// Built when first needed. Only the one for TLS reads the system's roots.
#[derive(Default)]
pub struct Clients {
    plain: OnceCell<Client>,
    tls: OnceCell<Client>,
}

impl Clients {
    async fn get(&self, url: &Url) -> reqwest::Result<&Client> {
        let uses_tls = url.scheme() == "https";
        let build = move || {
            let builder = net::http_client()
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT);
            if uses_tls { builder.build() } else { builder.tls_certs_only([]).build() }
        };
        let aside = async || tokio::task::spawn_blocking(build).await.expect("it does not panic");
        if uses_tls { &self.tls } else { &self.plain }.get_or_try_init(aside).await
    }
}

/// Checks a request against the grant and the running tool's effect, and gives its own effect.
pub fn check(
    permissions: &CallPermissions,
    grant: &Grant,
    method: &str,
    url: &str,
) -> Result<(Url, Effect), Failure> {
    let url =
        Url::parse(url).ok().filter(|url| url.username().is_empty() && url.password().is_none());
    let url = url.ok_or_else(|| {
        Failure::new(Code::ParamInvalid, "A request needs a whole URL, with no user name in it.")
    })?;
    let origin = url.origin().ascii_serialization();
    let marked_as_read = grant
        .http
        .settings_of(&origin)
        .is_some_and(|origin| origin.read_methods.iter().any(|marked| marked == method));
    let reads = marked_as_read || matches!(method, "GET" | "HEAD" | "OPTIONS");
    let effect = if reads { Effect::Read } else { Effect::Write };
    permissions.check(grant, grant.http.origin(&origin), &format!("{method} {origin}"), effect)?;
    if [Method::CONNECT, Method::TRACE].iter().any(|it| it.as_str().eq_ignore_ascii_case(method)) {
        permissions.refused(grant.http.origin(&origin));
        return Err(denied("No component may send CONNECT or TRACE."));
    }
    if permissions.is_dry_run() {
        return Err(Failure::unavailable("A dry run reaches no origin."));
    }
    if let Some(advice) = grant.http.settings_of(&origin).and_then(Origin::missing_key) {
        return Err(Failure::unavailable(format!("The operator has a step to take. {advice}.")));
    }
    Ok((url, effect))
}

/// One instance's use of HTTP.
pub struct Http {
    context: WasiHttpCtx,
    sender: Sender,
}

struct Sender {
    shared: Arc<Shared>,
    /// The running call's permissions. Its requests stop when the guard is dropped.
    call: Option<(CallPermissions, DropGuard)>,
}

/// What an instance's requests need while they are under way.
struct Shared {
    services: Arc<Services>,
    grant: Arc<Grant>,
    console: Console,
    turns: Semaphore,
    bytes: Arc<Semaphore>,
}

impl Http {
    pub fn end(&mut self) {
        self.sender.call = None;
    }
}

impl Sandbox {
    pub fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, sender } = &mut **self.http.get_or_insert_with(|| {
            let shared = Arc::new(Shared {
                services: Arc::clone(&self.services),
                grant: Arc::clone(&self.grant),
                console: self.console.clone(),
                turns: Semaphore::new(MAX_REQUESTS_AT_ONCE),
                bytes: Arc::new(Semaphore::new(MAX_BYTES_HELD)),
            });
            Box::new(Http { context: WasiHttpCtx::new(), sender: Sender { shared, call: None } })
        });
        // Start-up code may have come here before the first call began, so these are renewed.
        let guard = sender.call.take().map(|(_, guard)| guard);
        let guard = guard.unwrap_or_else(|| CancellationToken::new().drop_guard());
        sender.call = Some((self.permissions.clone(), guard));
        WasiHttpCtxView { hooks: sender, table: &mut self.wasi.table, ctx: context }
    }
}

type Pending<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Sender {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let (shared, authorized) = (Arc::clone(&self.shared), self.authorize(&request));
        Box::new(async move {
            let (url, call) = authorized?;
            // The component gets its first byte once the host has the last.
            let timeout = options.and_then(|it| it.first_byte_timeout).unwrap_or(Duration::MAX);
            let exchange = tokio::time::timeout(timeout, shared.exchange(url, request));
            let response = call.run_until_cancelled(exchange).await;
            let nothing_left: Pending<()> = Box::new(async { Ok(()) });
            let response = response.ok_or(Error::ConnectionTerminated)?;
            Ok((response.map_err(|_| Error::HttpResponseTimeout)??, nothing_left))
        })
    }
}

impl Sender {
    fn authorize(&self, request: &Request<WasiBody>) -> Result<(Url, CancellationToken), Error> {
        let (permissions, guard) = self.call.as_ref().ok_or(Error::HttpRequestDenied)?;
        let checked = check(
            permissions,
            &self.shared.grant,
            request.method().as_str(),
            &request.uri().to_string(),
        );
        let authorized =
            checked.and_then(|(url, effect)| permissions.note_change(effect).map(|()| url));
        let url = authorized.map_err(|refusal| {
            self.shared.console.print(format!("{}\n", refusal.message).as_bytes());
            Error::HttpRequestDenied
        })?;
        Ok((url, guard.token().clone()))
    }
}

impl Shared {
    #[tracing::instrument(name = "http.exchange", level = "debug", skip_all)]
    async fn exchange(
        &self,
        mut url: Url,
        request: Request<WasiBody>,
    ) -> Result<Response<WasiBody>, Error> {
        let (http::request::Parts { method, mut headers, .. }, body) = request.into_parts();
        let _room = self
            .take_room(size_of_headers(&headers))
            .ok_or(Error::HttpRequestHeaderSectionSize(None))?;
        let body = self.gather(body.into_data_stream(), Error::HttpRequestBodySize).await?;
        for name in METHOD_OVERRIDES {
            headers.remove(name);
        }
        let origin = self.grant.http.settings_of(&url.origin().ascii_serialization());
        let credential = origin.and_then(|origin| origin.credential.clone());
        if credential.is_some() {
            // An echo that is compressed, or cut into ranges, would get past the mask.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(header::RANGE);
        }
        match &credential {
            Some(Key::Header(name, value)) => drop(headers.insert(name, value.clone())),
            Some(Key::Query(name, value)) => {
                // The others keep their spelling, as not every server reads `+` as a space.
                let is_other = |pair: &&str| {
                    url::form_urlencoded::parse(pair.as_bytes()).any(|(other, _)| other != *name)
                };
                let others = url.query().unwrap_or_default().split('&').filter(is_other);
                url.set_query(Some(&Vec::from_iter(others).join("&")));
                url.query_pairs_mut().append_pair(name, value.expose());
            }
            Some(Key::Missing(_)) | None => {}
        }

        let _turn = self.turns.acquire().await;
        let client = self.services.clients.get(&url).await.map_err(|error| self.failed(&error))?;
        let sent =
            client.request(method, url).headers(headers).body(Bytes::from_owner(body)).send();
        let mut answer = sent.await.map_err(|error| self.failed(&error))?;

        let (status, mut headers) = (answer.status(), std::mem::take(answer.headers_mut()));
        let is_encoded =
            headers.get_all(header::CONTENT_ENCODING).iter().any(|it| it != "identity");
        if is_encoded && credential.is_some() {
            return Err(Error::HttpResponseContentCoding(None));
        }
        let chunks = answer.bytes_stream().map_err(|error| self.failed(&error));
        let mut body = self.gather(chunks, Error::HttpResponseBodySize).await?;
        if let Some(masked) = secrets::mask_bytes(&body.bytes) {
            headers.insert(header::CONTENT_LENGTH, masked.len().into());
            body.bytes = masked;
        }
        for value in headers.values_mut() {
            if let Some(masked) = secrets::mask_bytes(value.as_bytes()) {
                *value = masked.try_into().map_err(|_| Error::HttpProtocolError)?;
            }
        }
        let body = Full::new(Bytes::from_owner(body)).map_err(Error::from).boxed_unsync();
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    fn take_room(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.bytes).try_acquire_many_owned(bytes as u32).ok()
    }

    async fn gather(
        &self,
        chunks: impl Stream<Item = Result<Bytes, Error>>,
        too_large: fn(Option<u64>) -> Error,
    ) -> Result<Held, Error> {
        let too_large = || too_large(Some(MAX_BODY_SIZE as u64));
        let take = |bytes: usize| self.take_room(bytes).ok_or_else(too_large);
        let (mut held, mut chunks) = (Held { bytes: Vec::new(), room: take(0)? }, pin!(chunks));
        while let Some(chunk) = chunks.try_next().await? {
            if held.bytes.len() + chunk.len() > MAX_BODY_SIZE {
                return Err(too_large());
            }
            held.room.merge(take(chunk.len())?);
            held.bytes.extend_from_slice(&chunk);
        }
        Ok(held)
    }

    /// The component learns whether the request left. The cause goes to the log.
    fn failed(&self, error: &reqwest::Error) -> Error {
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        if let Some(cause) = cause {
            self.console.print(format!("An HTTP request failed: {cause}\n").as_bytes());
        }
        if error.is_connect() || error.is_builder() {
            Error::DestinationUnavailable
        } else {
            Error::ConnectionTerminated
        }
    }
}

/// A body, which counts against its instance until it is dropped.
struct Held {
    bytes: Vec<u8>,
    room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
