//! Token buckets that every process of a home shares: in a mapped file, or in the shared store.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{State, StoreError};
use crate::contract::counters::{Exhausted, Rate};
use crate::files::{FileError, Opened, PrivateDir};

const FILE: &str = "rates";

const MAX_BUCKETS: usize = 16 << 10;
const SIZE: usize = MAX_BUCKETS * size_of::<Bucket>();

/// A bucket lies within this many places of where its key points. If all are in use, it is empty.
const MAX_PROBES: usize = 64;

/// A longer period is treated as this, which keeps the arithmetic in range.
const MAX_PERIOD: Duration = Duration::from_secs(366 * 24 * 3600);

/// A rate's period, and the time in which it gains one token.
fn pace(rate: &Rate) -> Result<(Duration, Duration), Exhausted> {
    let period = Duration::from_millis(rate.period_ms).min(MAX_PERIOD);
    Ok((period, period.checked_div(rate.limit).ok_or(Exhausted { retry_after_ms: None })?))
}

fn wait(wait: Duration) -> Exhausted {
    Exhausted { retry_after_ms: u64::try_from(wait.as_millis() + 1).ok() }
}

impl State {
    /// Takes one token if there is one. Without `commit` it only finds out.
    pub async fn throttle(
        &self,
        rate: Rate,
        commit: bool,
    ) -> Result<Result<(), Exhausted>, StoreError> {
        let Some(shared) = self.shared() else {
            return Ok(self.rates.throttle(
                &rate,
                commit,
                SystemTime::now() + *self.skipped.lock(),
            )?);
        };
        let [period, per_token] = match pace(&rate) {
            Ok(pace) => <[_; 2]>::from(pace).map(|span| span.as_nanos() as i64),
            Err(never) => return Ok(Err(never)),
        };
        let throttle = "SELECT * FROM creel_throttle($1, $2, $3, $4) AS debt WHERE debt > 0";
        let key = rate.key.as_bytes();
        let overdrawn = shared.query(throttle, &[&key, &period, &per_token, &commit]).await?;
        let nanos = overdrawn.first().map(|row| row.get::<_, i64>(0).unsigned_abs());
        Ok(nanos.map_or(Ok(()), |nanos| Err(wait(Duration::from_nanos(nanos)))))
    }
}

/// One place in the file. A bucket that is full is as good as none, so its place can be taken.
#[repr(C)]
struct Bucket {
    /// A digest of the rate's key, or 0 if the place was never used.
    key: AtomicU64,
    /// When it will be full again, in nanoseconds since 1970.
    full_at: AtomicU64,
}

/// The home's buckets. Processes share no lock, so one that is stopped holds up no other.
pub struct Rates {
    data: PathBuf,
    file: Mutex<Option<(MmapRaw, Opened)>>,
}

impl Rates {
    pub fn new(data: &Path) -> Self {
        Self { data: data.into(), file: Mutex::default() }
    }

    pub fn throttle(
        &self,
        rate: &Rate,
        commit: bool,
        now: SystemTime,
    ) -> Result<Result<(), Exhausted>, FileError> {
        let mut file = self.file.lock();
        let buckets = self.buckets(&mut file)?;
        let nanos = |span: Duration| span.as_nanos() as u64;
        let now = nanos(now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        Ok(pace(rate).and_then(|(period, per_token)| {
            let bucket = find(buckets, &rate.key, now).ok_or_else(|| wait(per_token))?;
            let (period, per_token) = (nanos(period), nanos(per_token));
            // A clock that was set back must not keep a bucket empty for more than its period.
            bucket.full_at.fetch_min(now + period, SeqCst);
            let next = |full_at: u64| full_at.max(now).saturating_add(per_token);
            let take = |full_at| {
                (next(full_at) <= now + period)
                    .then(|| if commit { next(full_at) } else { full_at })
            };
            let taken = bucket.full_at.fetch_update(SeqCst, SeqCst, take);
            taken.map(drop).map_err(|at| wait(Duration::from_nanos(next(at) - now - period)))
        }))
    }

    fn buckets<'a>(
        &self,
        slot: &'a mut Option<(MmapRaw, Opened)>,
    ) -> Result<&'a [Bucket], FileError> {
        slot.take_if(|(_, file)| !file.is_in_place(|size| size >= SIZE as u64));
        let (file, _) = match slot {
            Some(open) => open,
            None => slot.insert((self.map()?, Opened::at(self.data.join(FILE)))),
        };
        // SAFETY: the mapping is aligned to a page, has this length and lives as long as `slot`.
        // Any bytes are valid atomics, and every process changes them only as such.
        Ok(unsafe { std::slice::from_raw_parts(file.as_ptr().cast(), MAX_BUCKETS) })
    }

    fn map(&self) -> Result<MmapRaw, FileError> {
        let dir = PrivateDir::create(&self.data)?;
        let (mut end, file) = (dir.append(FILE)?, dir.open_for_update(FILE)?);
        let mut map = || {
            // Real zeros, as a full disk would end a process that writes to a hole in a mapping.
            end.write_all(&vec![0; SIZE.saturating_sub(file.metadata()?.len() as usize)])?;
            MmapOptions::new().len(SIZE).map_raw(&file)
        };
        map().map_err(FileError::at(dir.path(FILE)))
    }
}

/// The bucket of a key, which is given a place if it has none.
fn find<'a>(buckets: &'a [Bucket], key: &str, now: u64) -> Option<&'a Bucket> {
    let digest = u64::from_le_bytes(*Sha256::digest(key).first_chunk()?).max(1);
    let places =
        || (0..MAX_PROBES).map(|n| &buckets[(digest as usize % MAX_BUCKETS + n) % MAX_BUCKETS]);
    let claim = |bucket: &Bucket, from: u64| {
        bucket
            .key
            .compare_exchange(from, digest, SeqCst, SeqCst)
            .err()
            .is_none_or(|it| it == digest)
    };
    // Places are used in order and never emptied, so the key cannot lie beyond an unused one.
    let own_or_unused = |bucket: &&Bucket| match bucket.key.load(SeqCst) {
        0 => claim(bucket, 0),
        held => held == digest,
    };
    let full = |it: &&Bucket| it.full_at.load(SeqCst) <= now && claim(it, it.key.load(SeqCst));
    places().find(own_or_unused).or_else(|| places().find(full))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn takes(rates: &Rates, key: impl ToString, second: u64) -> bool {
        let rate = Rate { key: key.to_string(), limit: 3, period_ms: 3000 };
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000 + second);
        rates.throttle(&rate, true, now).unwrap().is_ok()
    }

    #[test]
    fn a_bucket_gives_its_limit_among_all_who_open_the_file_and_then_refills_evenly() {
        let home = tempfile::tempdir().unwrap();
        let granted = |at| (0..9).filter(|_| takes(&Rates::new(home.path()), "a", at)).count();
        assert_eq!([0, 1, 60].map(granted), [3, 1, 3]);
    }

    #[test]
    fn a_bucket_that_was_emptied_while_the_clock_was_ahead_refills_within_its_period() {
        let home = tempfile::tempdir().unwrap();
        let rates = Rates::new(home.path());
        let granted = |at| (0..9).filter(|_| takes(&rates, "a", at)).count();
        assert_eq!([9000, 0, 3].map(granted), [3, 0, 3]);
    }

    #[test]
    fn the_table_is_bounded_and_forgets_only_full_buckets() {
        let home = tempfile::tempdir().unwrap();
        let rates = Rates::new(home.path());
        assert!((0..3).all(|_| takes(&rates, "first", 0)));
        let granted = (0..2 * MAX_BUCKETS).filter(|key| takes(&rates, key, 0)).count();
        assert!((MAX_BUCKETS * 9 / 10..MAX_BUCKETS).contains(&granted), "{granted}");
        assert!(!takes(&rates, "first", 0));
        assert!(takes(&rates, "late", 2));
    }
}
