//! The publisher's signature: a custom section of a fixed size that ends the file, and signs
//! every byte before it. Finding it takes no parsing.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};

use super::LoadError;
use crate::config::Publisher;

/// A custom section's id, its size and its name, then the format's version.
const HEADER: &[u8; 19] = b"\x00\x71\x0fcreel-signature\x01";

/// A file without its signature, if it has one.
pub fn strip(file: &[u8]) -> &[u8] {
    split(file).map_or(file, |(body, ..)| body)
}

pub fn sign(body: &[u8], key: &SigningKey) -> Vec<u8> {
    [body, HEADER, &Publisher::from(key).0, &key.sign(&message(body)).to_bytes()].concat()
}

/// Who signed the file, if anyone did. A signature that does not hold is an error.
pub fn signer(file: &[u8]) -> Result<Option<Publisher>, LoadError> {
    let Some((body, key, signature)) = split(file) else { return Ok(None) };
    VerifyingKey::from_bytes(key)
        .and_then(|key| key.verify_strict(&message(body), &Signature::from_bytes(signature)))
        .map(|()| Some(Publisher(*key)))
        .map_err(|_| LoadError::BadSignature)
}

/// Refuses a file unless `pinned` is its signer.
pub fn require(pinned: Publisher, signer: Option<Publisher>) -> Result<(), LoadError> {
    match signer {
        None => Err(LoadError::Unsigned { pinned }),
        Some(found) if found != pinned => Err(LoadError::OtherPublisher { found, pinned }),
        Some(_) => Ok(()),
    }
}

fn split(file: &[u8]) -> Option<(&[u8], &[u8; 32], &[u8; 64])> {
    let (rest, signature) = file.split_last_chunk()?;
    let (rest, key) = rest.split_last_chunk()?;
    Some((rest.strip_suffix(HEADER)?, key, signature))
}

/// The header keeps the signature from meaning anything in another format.
fn message(body: &[u8]) -> Vec<u8> {
    [HEADER.as_slice(), &Sha256::digest(body)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &[u8] = b"\0asm\x0d\0\x01\0";

    fn key(seed: u8) -> SigningKey {
        SigningKey::from_bytes(&[seed; 32])
    }

    #[test]
    fn no_bit_of_a_signed_file_can_change_and_keep_its_signer() {
        let (signed, pinned) = (sign(BODY, &key(1)), Publisher::from(&key(1)));
        let accepted = |file: &[u8]| signer(file).and_then(|found| require(pinned, found)).is_ok();
        assert!(accepted(&signed));
        for at in 0..signed.len() {
            assert!(!accepted(&signed[..at]), "cut at {at}");
            for bit in 0..8 {
                let mut changed = signed.clone();
                changed[at] ^= 1 << bit;
                assert!(!accepted(&changed), "bit {bit} of byte {at}");
            }
        }
        assert!(!accepted(&[&signed, b"\0\x02\x01a".as_slice()].concat()));
    }
}
