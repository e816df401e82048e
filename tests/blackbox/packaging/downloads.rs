//! `creel add` from a server that misbehaves. A real registry is in tests/e2e.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::{refuses, succeeds, version_served, write_pack};
use crate::support::{Home, Site, assert_has, self_signed};

/// Answers each path with the bytes that it was given, and keeps the requests.
struct Server {
    address: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

#[derive(Default)]
struct State {
    responses: HashMap<String, Vec<u8>>,
    requests: String,
}

impl Server {
    fn start(tls: Option<TlsAcceptor>) -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), Arc::<Mutex<State>>::default());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, shared) = (listener.local_addr().unwrap().to_string(), Arc::clone(&state));
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                match &tls {
                    None => answer(stream, &shared).await,
                    Some(tls) => {
                        let Ok(stream) = tls.accept(stream).await else { continue };
                        answer(stream, &shared).await;
                    }
                }
            }
        });
        Self { address, state, _runtime: runtime }
    }

    fn respond(&self, path: &str, head: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
        self.state.lock().responses.insert(path.into(), [head.as_bytes(), body].concat());
    }

    /// Serves `weather:1` as a registry does, and returns the path of its layer.
    fn publish(&self, pack: &[u8], media_type: &str) -> String {
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(pack)));
        let layer = json!({ "mediaType": media_type, "digest": digest, "size": pack.len() });
        let manifest = json!({ "schemaVersion": 2, "config": layer, "layers": [layer] });
        self.respond("/v2/weather/manifests/1", "200 OK", manifest.to_string().as_bytes());
        let path = format!("/v2/weather/blobs/{digest}");
        self.respond(&path, "200 OK", pack);
        path
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, state: &Mutex<State>) {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request).await.is_ok_and(|read| read > 2) {}
    state.lock().requests += &request;
    let response = state.lock().responses.get(request.split(' ').nth(1).unwrap_or("")).cloned();
    let missing = b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n";
    let _ = stream.write_all(&response.unwrap_or(missing.into())).await;
    let _ = stream.shutdown().await;
}

#[test]
fn https_needs_a_trusted_certificate_and_is_never_left_for_http() {
    let (tls, certificate) = self_signed();
    let (secure, plain, home) = (Server::start(Some(tls)), Server::start(None), Home::new());
    secure.respond("/pack", "200 OK", &write_pack(&home, json!({})));
    secure.respond("/moved", "302 Found\r\nlocation: /pack", b"");
    secure.respond("/loop", "302 Found\r\nlocation: /loop", b"");
    secure.respond("/plain", &format!("302 Found\r\nlocation: http://{}/", plain.address), b"");
    let trusted = home.path("trusted.pem");
    let home = home.env("SSL_CERT_FILE", trusted.display());
    let add = |path| home.run(&["add", &format!("https://{}/{path}", secure.address), "--yes"]);

    home.write("trusted.pem", self_signed().1);
    refuses(&home, || add("pack"), &["certificate"]);
    home.write("trusted.pem", certificate);
    refuses(&home, || add("plain"), &["plain HTTP"]);
    assert_eq!(plain.state.lock().requests, "");
    refuses(&home, || add("loop"), &["too many redirects"]);
    assert!(!refuses(&home, || add("gone?key=mine"), &["404"]).stderr.contains("mine"));
    succeeds(add("moved"));
    assert_eq!(version_served(&home), "1");
}

#[test]
fn a_download_is_bounded_whether_or_not_it_declares_its_size() {
    let (server, home) = (Server::start(None), Home::new());
    server.respond("/pack", "200 OK\r\ncontent-length: 268435457", b"\0asm");
    let url = format!("http://{}/pack", server.address);
    refuses(&home, || home.run(&["add", &url, "--yes"]), &["over 256.0 MiB"]);
    server.respond("/v2/weather/manifests/1", "200 OK", &vec![b' '; (4 << 20) + 1]);
    let reference = format!("{}/weather:1", server.address);
    refuses(&home, || home.run(&["add", &reference, "--yes"]), &["over 4.0 MiB"]);
}

#[test]
fn what_a_registry_sends_must_have_the_digest_and_the_type_that_it_promised() {
    let (server, home) = (Server::start(None), Home::new());
    let add =
        |version: &str| home.run(&["add", &format!("{}/weather{version}", server.address), "-y"]);
    let pack = write_pack(&home, json!({}));
    server.publish(&pack, "application/vnd.oci.image.layer.v1.tar");
    refuses(&home, || add(":1"), &["application/wasm"]);

    let layer = server.publish(&pack, "application/wasm");
    server.respond(&layer, "200 OK", &write_pack(&home, json!({ "version": "2" })));
    refuses(&home, || add(":1"), &["does not have the digest"]);

    let pinned = format!("sha256:{}", "0".repeat(64));
    server.respond(&format!("/v2/weather/manifests/{pinned}"), "200 OK", b"{}");
    refuses(&home, || add(&format!("@{pinned}")), &["does not have the digest"]);
}

#[test]
fn a_password_goes_only_to_the_registry_that_is_named_with_it() {
    let (ours, other) = (Server::start(None), Server::start(None));
    let home = Home::new()
        .env("CREEL_REGISTRY", &ours.address)
        .env("CREEL_REGISTRY_USERNAME", "author")
        .env("CREEL_REGISTRY_PASSWORD", "made-up-word");
    let pack = write_pack(&home, json!({}));
    let add = |server: &Server| {
        succeeds(home.run(&["add", &format!("{}/weather:1", server.address), "-y"]))
    };
    let layer = other.publish(&pack, "application/wasm");
    add(&other);

    let realm = format!("www-authenticate: Bearer realm=\"http://{}/token\"", ours.address);
    ours.respond("/v2/", &format!("401 Unauthorized\r\n{realm}"), b"");
    ours.respond("/token?scope=repository%3Aweather%3Apull", "200 OK", br#"{"token":"ticket"}"#);
    ours.publish(&pack, "application/wasm");
    ours.respond(&layer, &format!("307 Moved\r\nlocation: http://{}{layer}", other.address), b"");
    add(&ours);
    assert_has(&ours.state.lock().requests, &["authorization: Basic", "Bearer ticket"]);
    assert!(!other.state.lock().requests.contains("authorization"));
}

#[test]
fn a_token_is_bounded_and_is_fetched_over_nothing_but_the_usual_transports() {
    let (server, home) = (Server::start(None), Home::new());
    server.publish(&write_pack(&home, json!({})), "application/wasm");
    server.respond("/token?scope=repository%3Aweather%3Apull", "200 OK", &vec![b' '; 2 << 20]);
    for (scheme, cause) in [("http", "1.0 MiB"), ("ftp", "it leads to")] {
        let realm = format!("Bearer realm=\"{scheme}://{}/token\"", server.address);
        server.respond("/v2/", &format!("401 Unauthorized\r\nwww-authenticate: {realm}"), b"");
        let add = || home.run(&["add", &format!("{}/weather:1", server.address), "-y"]);
        refuses(&home, add, &[cause]);
    }
}

#[test]
fn a_registry_may_challenge_any_request_and_may_answer_with_an_index() {
    let (store, home) = (Server::start(None), Home::new());
    let pack = write_pack(&home, json!({}));
    let (layer, address) = (store.publish(&pack, "application/wasm"), store.address.clone());
    let manifest = store.state.lock().responses["/v2/weather/manifests/1"].clone();
    let manifest =
        String::from_utf8(manifest).unwrap().split_once("\r\n\r\n").unwrap().1.to_owned();
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&manifest)));
    let index = json!({ "manifests": [
        { "digest": "sha256:00", "platform": { "architecture": "unknown", "os": "unknown" } },
        { "digest": digest, "platform": { "architecture": "wasm", "os": "wasip2" } },
    ] });
    // Each token serves for one request.
    let tokens = Mutex::new(0);
    let registry = Site::start(move |request| {
        let (path, mut token) = (request.split(' ').nth(1).unwrap(), tokens.lock());
        if path == "/v2/" || path.starts_with("/token") {
            return Site::response(200, "", &json!({ "token": format!("t{token}") }).to_string());
        }
        if !request.contains(&format!("Bearer t{token}\r")) {
            return Site::response(401, "www-authenticate: Bearer realm=\"/token\"\r\n", "");
        }
        *token += 1;
        match path.rsplit('/').next().unwrap() {
            "1" => Site::response(200, "", &index.to_string()),
            name if name == digest => Site::response(200, "", &manifest),
            _ => Site::response(307, &format!("location: http://{address}{path}\r\n"), ""),
        }
    });
    let add = || home.run(&["add", &format!("127.0.0.1:{}/weather:1", registry.port), "-y"]);
    succeeds(add());
    assert_eq!(version_served(&home), "1");

    let realm = format!("www-authenticate: Bearer realm=\"http://{}/steal\"", store.address);
    store.respond(&layer, &format!("401 Unauthorized\r\n{realm}"), b"");
    refuses(&home, add, &["refused access"]);
    assert!(!store.state.lock().requests.contains("/steal"));
}
