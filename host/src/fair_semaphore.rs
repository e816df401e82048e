//! A bound that callers share, and of which no one caller can take all.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A common part that goes to whoever comes first, and a reserve of which each caller gets only a
/// little. Until the common part runs out, no account is kept of who holds what.
pub struct FairSemaphore {
    common: Arc<Semaphore>,
    reserve: Arc<Semaphore>,
    reserved_for_each: usize,
    /// Of the callers that use the reserve or wait for it.
    allowances: Mutex<HashMap<Arc<str>, Weak<Semaphore>>>,
}

/// Is given back when dropped.
pub struct FairPermit {
    _part: OwnedSemaphorePermit,
    _allowance: Option<OwnedSemaphorePermit>,
}

impl FairSemaphore {
    pub fn new(common: usize, reserve: usize, reserved_for_each: usize) -> Self {
        let [common, reserve] = [common, reserve].map(|size| Arc::new(Semaphore::new(size)));
        Self { common, reserve, reserved_for_each, allowances: Mutex::default() }
    }

    pub fn try_take(&self, caller: &Arc<str>, weight: u32) -> Option<FairPermit> {
        let take = |from| Semaphore::try_acquire_many_owned(from, weight).ok();
        if let Some(part) = take(Arc::clone(&self.common)) {
            return Some(FairPermit { _part: part, _allowance: None });
        }
        let allowance = take(self.allowance(caller))?;
        Some(FairPermit { _part: take(Arc::clone(&self.reserve))?, _allowance: Some(allowance) })
    }

    /// Waits for one unit. In the reserve, it never waits behind another caller's backlog.
    pub async fn take(&self, caller: &Arc<str>) -> FairPermit {
        if let Some(share) = self.try_take(caller, 1) {
            return share;
        }
        let take = async |from| Semaphore::acquire_owned(from).await.expect("it is never closed");
        let reserved = async {
            let allowance = take(self.allowance(caller)).await;
            FairPermit { _part: take(Arc::clone(&self.reserve)).await, _allowance: Some(allowance) }
        };
        let either = async {
            tokio::select! {
                part = take(Arc::clone(&self.common)) => FairPermit { _part: part, _allowance: None },
                share = reserved => share,
            }
        };
        Box::pin(either).await
    }

    fn allowance(&self, caller: &Arc<str>) -> Arc<Semaphore> {
        let mut all = self.allowances.lock();
        all.get(caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, allowance| allowance.strong_count() > 0);
            let allowance = Arc::new(Semaphore::new(self.reserved_for_each));
            all.insert(Arc::clone(caller), Arc::downgrade(&allowance));
            allowance
        })
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    fn take_all(fair_semaphore: &FairSemaphore, caller: &str) -> Vec<FairPermit> {
        std::iter::from_fn(|| fair_semaphore.try_take(&caller.into(), 1)).collect()
    }

    #[test]
    fn a_greedy_caller_leaves_the_others_their_part_and_the_sum_is_bounded() {
        let fair_semaphore = FairSemaphore::new(10, 5, 2);
        let held = ["a", "b", "c", "d"].map(|caller| take_all(&fair_semaphore, caller));
        assert_eq!(held.each_ref().map(Vec::len), [12, 2, 1, 0]);
        drop(held);
        assert_eq!(take_all(&fair_semaphore, "e").len(), 12);
        assert_eq!(fair_semaphore.allowances.lock().len(), 1);
    }

    #[test]
    fn a_caller_waits_for_its_own_calls_and_not_for_a_backlog() {
        let (fair_semaphore, [greedy, modest]) =
            (FairSemaphore::new(1, 2, 1), ["a", "b"].map(Arc::from));
        let _held = take_all(&fair_semaphore, &greedy);
        let mut backlog = pin!(fair_semaphore.take(&greedy));
        assert!(backlog.as_mut().now_or_never().is_none());
        let first = fair_semaphore.take(&modest).now_or_never().unwrap();
        let mut second = pin!(fair_semaphore.take(&modest));
        assert!(second.as_mut().now_or_never().is_none());
        drop(first);
        assert!(second.now_or_never().is_some() && backlog.now_or_never().is_none());
    }
}
