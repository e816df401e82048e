//! The ways to misbehave, as a pack or as a policy.

use std::hint::black_box;
use std::time::Duration;

use creel_sdk::{Result, context, counters, gateway, gateway_admin};
use wasip2::http::types::{Fields, OutgoingRequest};

#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mischief {
    Spin,
    Sleep,
    MemoryBomb,
    /// Fills the bodies of many HTTP requests, and sends none.
    UnsentBodies,
    DeepRecursion,
    HugeOutput,
    LogFlood,
    Trap,
    /// Prints what looks like a JSON-RPC response, and reads standard input.
    Stdio,
    UseGateway,
    UseEvents,
    UseStatus,
    UseAdmin,
    UseCounters,
}

impl Mischief {
    pub fn commit(self) -> Result<String> {
        match self {
            Self::Spin => loop {
                black_box(());
            },
            Self::Sleep => creel_sdk::time::sleep(Duration::from_secs(3600)),
            Self::MemoryBomb => loop {
                black_box(vec![1u8; 1 << 20]).leak();
            },
            Self::UnsentBodies => {
                let requests = Vec::from_iter((0..400).map(|_| unsent_request()));
                return Ok(requests.len().to_string());
            }
            Self::DeepRecursion => return Ok(descend(0).to_string()),
            Self::HugeOutput => return Ok("x".repeat(17 << 20)),
            Self::LogFlood => {
                (0..100_000).for_each(|_| context::log(context::Level::Info, "flood"))
            }
            Self::Trap => panic!("the rogue trapped"),
            Self::Stdio => {
                print("{\"jsonrpc\":\"2.0\",\"id\":2,\"result\":{}}\n\u{1b}[2Jcleared\n");
                return Ok(format!("{:?}", wasip2::cli::stdin::get_stdin().blocking_read(64).ok()));
            }
            Self::UseGateway => return Ok(gateway::request(None, "cron.list", "{}", 0)?),
            Self::UseEvents => return Ok(gateway::events(None, None, &[], 1, 0)?.cursor),
            Self::UseStatus => return Ok(gateway::status(None)?.instance),
            Self::UseAdmin => return Ok(gateway_admin::instances()?.len().to_string()),
            Self::UseCounters => {
                let _ = counters::throttle(&counters::Rate {
                    key: "rogue".into(),
                    limit: 1,
                    period_ms: 1,
                });
            }
        }
        Ok("done".into())
    }
}

fn unsent_request() -> impl Sized {
    let request = OutgoingRequest::new(Fields::new());
    let body = request.body().expect("it is taken once");
    let stream = body.write().expect("it is taken once");
    let _ = stream.check_write().and_then(|room| stream.write_zeroes(room));
    (stream, body, request)
}

pub fn print(text: &str) {
    let _ = wasip2::cli::stdout::get_stdout().blocking_write_and_flush(text.as_bytes());
}

/// Uses the machine's stack, and none of the one in the component's own memory.
fn descend(depth: u64) -> u64 {
    // The compiler cannot see through this pointer, and so cannot turn the recursion into a loop.
    static NEXT: fn(u64) -> u64 = descend;
    // SAFETY: the pointer is a reference to a static.
    let next = unsafe { std::ptr::read_volatile(&raw const NEXT) };
    next(depth + 1).rotate_left(1)
}
