//! Makes running components yield, and holds each call to its CPU time and its deadline.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmtime::Engine;

use super::Fault;

/// How long a component runs before it lets other calls go on.
const TICK: Duration = Duration::from_millis(2);

/// The thread sleeps once no component has run for this many ticks.
const TICKS_BEFORE_SLEEP: u32 = 500;

#[derive(Clone, Copy)]
pub struct Budget {
    pub cpu: Duration,
    pub deadline: Duration,
}

/// Ticks on a thread of its own, since a spinning component can hold up every timer on its thread.
pub struct Clock {
    idle_ticks: Arc<AtomicU32>,
    thread: Thread,
}

impl Clock {
    pub fn start(engine: &Engine) -> Self {
        let idle_ticks = Arc::new(AtomicU32::new(0));
        let (engine, idle) = (engine.weak(), Arc::clone(&idle_ticks));
        let ticking = thread::spawn(move || {
            while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                if idle.fetch_add(1, Ordering::SeqCst) >= TICKS_BEFORE_SLEEP {
                    thread::park();
                }
                thread::sleep(TICK);
            }
        });
        Self { idle_ticks, thread: ticking.thread().clone() }
    }

    /// Runs a call into a component until it ends or its budget does.
    pub async fn meter<T>(
        &self,
        budget: Budget,
        call: impl Future<Output = T>,
    ) -> Result<T, Fault> {
        let mut call = pin!(call);
        let mut used = Duration::ZERO;
        let metered = poll_fn(|context| {
            if self.idle_ticks.swap(0, Ordering::SeqCst) > TICKS_BEFORE_SLEEP {
                self.thread.unpark();
            }
            let began = Instant::now();
            if let Poll::Ready(result) = call.as_mut().poll(context) {
                return Poll::Ready(Ok(result));
            }
            // A slice that outlasts its tick by far was held up by the machine, not the component.
            used += began.elapsed().min(TICK * 4);
            if used > budget.cpu { Poll::Ready(Err(Fault::Cpu(budget.cpu))) } else { Poll::Pending }
        });
        tokio::time::timeout(budget.deadline, metered)
            .await
            .unwrap_or(Err(Fault::Deadline(budget.deadline)))
    }
}
