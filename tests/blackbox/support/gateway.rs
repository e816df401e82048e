use std::collections::VecDeque;
use std::sync::Arc;

use creel::mock::{Mock, RequestOutcome};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

/// The mock on a loopback socket, which misbehaves when told to.
pub struct Gateway {
    pub url: String,
    pub token: String,
    pub mock: Arc<Mock>,
    script: Arc<Mutex<Script>>,
    _runtime: Runtime,
}

type Step = Box<dyn FnOnce(&Mock) -> RequestOutcome + Send>;

#[derive(Default)]
struct Script {
    steps: VecDeque<(&'static str, Step)>,
    seen: Vec<Value>,
}

impl Gateway {
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// Also returns the certificate, in PEM.
    pub fn start_with_tls() -> (Self, String) {
        let (tls, certificate) = super::self_signed();
        (Self::listen(Some(tls)), certificate)
    }

    fn listen(tls: Option<TlsAcceptor>) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let url = format!("{}://{address}", if tls.is_some() { "wss" } else { "ws" });
        let token = format!("shared-for-{}", address.port());
        let (mock, script) = (Arc::<Mock>::default(), Arc::<Mutex<Script>>::default());
        mock.gate.lock().token = Some(token.clone());

        let shared = (Arc::clone(&mock), Arc::clone(&script), tls);
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (mock, script, tls) = shared.clone();
                tokio::spawn(async move {
                    let outcome = |request: &Value| {
                        let mut script = script.lock();
                        script.seen.push(request.clone());
                        script
                            .steps
                            .pop_front_if(|(method, _)| request["method"] == *method)
                            .map_or(RequestOutcome::Answer, |(_, step)| step(&mock))
                    };
                    match tls {
                        Some(tls) => mock.serve(tls.accept(stream).await?, outcome).await,
                        None => mock.serve(stream, outcome).await,
                    }
                });
            }
        });
        Self { url, token, mock, script, _runtime: runtime }
    }

    /// Sets the outcome of the next request for `method`.
    pub fn next(&self, method: &'static str, outcome: RequestOutcome) {
        self.on_next(method, move |_| outcome);
    }

    pub fn on_next(
        &self,
        method: &'static str,
        step: impl FnOnce(&Mock) -> RequestOutcome + Send + 'static,
    ) {
        self.script.lock().steps.push_back((method, Box::new(step)));
    }

    /// The parameters of each request for `method` that has arrived.
    pub fn seen(&self, method: &str) -> Vec<Value> {
        let script = self.script.lock();
        script
            .seen
            .iter()
            .filter(|request| request["method"] == method)
            .map(|request| request["params"].clone())
            .collect()
    }

    pub fn job_count(&self) -> usize {
        self.mock.call("cron.list", &json!({})).unwrap()["jobs"].as_array().unwrap().len()
    }
}
