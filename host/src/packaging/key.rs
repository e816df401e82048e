//! The key with which an author signs.

use std::path::Path;

use ed25519_dalek::SigningKey;
use serde::{Deserialize, Serialize};

use crate::files::{self, FileError, Format, PrivateDir};
use crate::secrets::Secret;
use crate::text;

#[derive(Serialize, Deserialize)]
pub struct PublisherKey {
    /// The Ed25519 seed, in hex.
    seed: Secret,
}

impl Format for PublisherKey {
    const VERSION: u32 = 1;
}

impl PublisherKey {
    /// The key, and whether it was made just now.
    pub fn load_or_create(path: &Path) -> Result<(SigningKey, bool), FileError> {
        if let Some(key) = Self::load(path)? {
            return Ok((key, false));
        }
        let path = std::path::absolute(path).map_err(FileError::at(path))?;
        let directory = PrivateDir::create(&path.with_file_name(""))?;
        let _lock = directory.lock()?;
        if let Some(key) = Self::load(&path)? {
            return Ok((key, false));
        }
        let seed = text::random();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        directory.save(&name, &Self { seed: hex::encode(seed).as_str().into() })?;
        Ok((SigningKey::from_bytes(&seed), true))
    }

    fn load(path: &Path) -> Result<Option<SigningKey>, FileError> {
        let Some(stored) = files::load::<Self>(path)? else { return Ok(None) };
        let mut seed = [0; 32];
        hex::decode_to_slice(stored.seed.expose(), &mut seed)
            .map_err(|_| FileError::Damaged { path: path.into(), place: String::new() })?;
        Ok(Some(SigningKey::from_bytes(&seed)))
    }
}
