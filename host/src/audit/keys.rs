//! The keys that sign a home's audit log. There is one, unless a backup has brought another.

use std::path::Path;

use ed25519_dalek::SigningKey;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::{self, FileError, Format, PrivateDir};
use crate::secrets::Secret;
use crate::text;

#[derive(Serialize, Deserialize)]
struct Stored {
    seed: Secret,
}

impl Format for Stored {
    const VERSION: u32 = 1;
}

pub fn from_seed(seed: &Secret) -> SigningKey {
    SigningKey::from_bytes(&Sha256::digest(seed.expose()).into())
}

pub fn all(directory: &Path) -> Result<Vec<SigningKey>, FileError> {
    let paths = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
    let stored = paths.filter_map(|path| files::load::<Stored>(&path).transpose());
    stored.map(|stored| Ok(from_seed(&stored?.seed))).collect()
}

pub fn any_or_create(directory: &Path) -> Result<SigningKey, FileError> {
    if let Some(key) = all(directory)?.pop() {
        return Ok(key);
    }
    let dir = PrivateDir::create(directory)?;
    let _lock = dir.lock()?;
    if let Some(key) = all(directory)?.pop() {
        return Ok(key);
    }
    let stored = Stored { seed: hex::encode(text::random::<32>()).as_str().into() };
    let key = from_seed(&stored.seed);
    dir.save(&format!("{}.json", hex::encode(&key.verifying_key().as_bytes()[..8])), &stored)?;
    Ok(key)
}
