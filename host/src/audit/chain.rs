//! Ties each record to those before it. A line ends in a hash of itself and of the hash before, and
//! some lines in a signature of that hash as well.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use jiff::{SignedDuration, Timestamp};
use sha2::{Digest, Sha256};

use super::Record;

/// A record that lies this far from the last signed one is signed too.
pub const SIGNING_INTERVAL: SignedDuration = SignedDuration::from_secs(1);

const HASH: &[u8] = br#","hash":""#;
const SIGNATURE: &[u8] = br#"","signature":""#;
const END: &[u8] = br#""}"#;
const SIGNATURE_LEN: usize = 86;

/// The first half of a SHA-256, in hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hash([u8; 32]);

impl Hash {
    /// What comes before the first record of a log. It binds the records to the log's name.
    pub fn start_of(log: &str) -> Self {
        Self([0; 32]).then(log.as_bytes())
    }

    pub fn then(self, body: &[u8]) -> Self {
        let (digest, mut hex) =
            (Sha256::new_with_prefix(self.0).chain_update(body).finalize(), [0; 32]);
        hex::encode_to_slice(&digest[..16], &mut hex).expect("the buffer has the right size");
        Self(hex)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

/// The end of a log, as its writer knows it.
pub struct Chain {
    pub head: Hash,
    signed_at: Option<Timestamp>,
    pub ends_unsigned: bool,
}

impl Chain {
    /// The next record will be signed.
    pub fn after(head: Hash) -> Self {
        Self { head, signed_at: None, ends_unsigned: false }
    }

    pub fn needs_signature(&self, time: Timestamp) -> bool {
        self.signed_at.is_none_or(|then| time.duration_since(then).abs() >= SIGNING_INTERVAL)
    }

    pub fn sign_next(&mut self) {
        self.signed_at = None;
    }

    /// Adds a record to `out`, as a line.
    pub fn write(&mut self, out: &mut Vec<u8>, record: &Record, key: &SigningKey) {
        let start = out.len();
        sonic_rs::to_writer(&mut *out, record).expect("a record is always JSON");
        self.extend(out, start, record.time, key);
        out.push(b'\n');
    }

    /// Completes the JSON object that `out` holds from `start` on.
    pub fn extend(&mut self, out: &mut Vec<u8>, start: usize, time: Timestamp, key: &SigningKey) {
        out.pop();
        self.head = self.head.then(&out[start..]);
        out.extend_from_slice(HASH);
        out.extend_from_slice(&self.head.0);
        self.ends_unsigned = !self.needs_signature(time);
        if !self.ends_unsigned {
            self.signed_at = Some(time);
            out.extend_from_slice(SIGNATURE);
            out.extend_from_slice(BASE64.encode(key.sign(&self.head.0).to_bytes()).as_bytes());
        }
        out.extend_from_slice(END);
    }
}

/// A line, taken apart.
pub struct ChainedLine<'a> {
    /// What the hash covers.
    pub body: &'a [u8],
    pub hash: Hash,
    signature: Option<&'a [u8]>,
}

impl<'a> ChainedLine<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let rest = line.strip_suffix(END)?;
        let signed = rest.split_last_chunk::<SIGNATURE_LEN>();
        let signed = signed.and_then(|(rest, it)| Some((rest.strip_suffix(SIGNATURE)?, &it[..])));
        let (body, hash) = signed.map_or(rest, |(rest, _)| rest).split_last_chunk()?;
        Some(Self {
            body: body.strip_suffix(HASH)?,
            hash: Hash(*hash),
            signature: signed.map(|it| it.1),
        })
    }

    /// `None` if it has no signature.
    pub fn is_signed_by(&self, keys: &[VerifyingKey]) -> Option<bool> {
        let signature = BASE64.decode(self.signature?).ok();
        let signature = signature.and_then(|bytes| Signature::from_slice(&bytes).ok());
        Some(
            signature.is_some_and(|it| {
                keys.iter().any(|key| key.verify_strict(&self.hash.0, &it).is_ok())
            }),
        )
    }
}
