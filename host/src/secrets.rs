//! The credentials that this process holds, which are masked whatever policy is loaded.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use subtle::ConstantTimeEq;

use crate::contract::{Body, Content, Output};

/// How every mask starts, the policies' as well as the host's. A rule's name and `]` follow.
pub const MASK_START: &str = "[REDACTED:";

const MASK: &str = "[REDACTED:credential]";

/// Masking anything shorter would garble ordinary words.
pub const MIN_CREDENTIAL_LEN: usize = 6;

static HELD: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());
static MATCHER: ArcSwapOption<AhoCorasick> = ArcSwapOption::const_empty();

/// A credential. It does not print, and compares in constant time.
#[derive(Clone, Debug, Deserialize)]
pub struct Secret(SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.expose().as_bytes().ct_eq(other.expose().as_bytes()).into()
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.expose())
    }
}

pub fn require_maskable(credential: &str) -> Result<(), String> {
    if credential.len() < MIN_CREDENTIAL_LEN {
        return Err(format!(
            "a credential needs at least {MIN_CREDENTIAL_LEN} characters, so that it can be masked"
        ));
    }
    Ok(())
}

/// Whether a variable, a header or an option of this name holds a credential. A path does not, and
/// masking one would garble results.
pub fn is_credential(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        "AUTH",
        "AUTHORIZATION",
        "COOKIE",
        "CREDENTIAL",
        "CREDENTIALS",
        "KEY",
        "PASS",
        "PASSWD",
        "PASSWORD",
        "_PAT",
        "PWD",
        "SECRET",
        "TOKEN",
    ];
    // These name a thing that results are full of.
    const HARMLESS: [&str; 7] =
        ["BYPASS", "ISSUEKEY", "PARTITIONKEY", "PROJECTKEY", "PUBLICKEY", "SORTKEY", "SPACEKEY"];
    let name = name.to_uppercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !HARMLESS.iter().any(|ending| name.replace(['_', '-'], "").ends_with(ending))
        && !value.starts_with(['/', '~'])
}

/// Sets the credentials that come from `source`, in place of those it gave before.
pub fn hold<'a>(source: &str, credentials: impl IntoIterator<Item = &'a str>) {
    let worth_masking = credentials.into_iter().filter(|secret| secret.len() >= MIN_CREDENTIAL_LEN);
    let spellings: Vec<String> = worth_masking.flat_map(spellings).collect();
    let mut held = HELD.lock();
    if held.get(source).map_or(spellings.is_empty(), |before| *before == spellings) {
        return;
    }
    held.insert(source.into(), spellings);
    let matcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(held.values().flatten())
        .expect("a few short patterns fit an automaton");
    MATCHER.store(Some(Arc::new(matcher)));
}

/// Adds a credential that no later one takes the place of.
pub fn hold_for_good(credential: &str) {
    hold(&crate::text::digest(credential), [credential]);
}

/// The same, and its token alone too, as a server may echo that without a scheme such as `Bearer`.
pub fn hold_with_token(credential: &str) {
    let whole = credential.trim();
    let token = whole.split_once(' ').map(|(_, token)| token);
    [whole].into_iter().chain(token).for_each(hold_for_good);
}

/// A secret as itself, inside JSON, inside JSON inside JSON, and inside a URL.
fn spellings(secret: &str) -> Vec<String> {
    let escape = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_json = escape(secret);
    let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut all = vec![secret.to_owned(), in_json.clone(), escape(&in_json), in_url];
    all.dedup();
    all
}

/// `None` if there was nothing to mask.
pub fn mask_bytes(bytes: &[u8]) -> Option<Vec<u8>> {
    let matcher = MATCHER.load();
    let mut masked = Vec::new();
    let mut copied = 0;
    for found in matcher.as_ref()?.find_iter(bytes) {
        // A numeric password is not revealed by a timestamp that happens to contain it.
        let with_neighbour = |from: usize, to: usize| {
            bytes.get(from..to).is_some_and(|run| run.iter().all(u8::is_ascii_digit))
        };
        let (start, end) = (found.start(), found.end());
        if with_neighbour(start.wrapping_sub(1), end) || with_neighbour(start, end + 1) {
            continue;
        }
        masked.extend_from_slice(&bytes[copied..start]);
        masked.extend_from_slice(MASK.as_bytes());
        copied = end;
    }
    (copied > 0).then(|| [&masked, &bytes[copied..]].concat())
}

pub fn mask(text: &str) -> Cow<'_, str> {
    match mask_bytes(text.as_bytes()) {
        Some(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
        None => text.into(),
    }
}

/// Masks text where it lies, and says whether there was anything to mask.
pub fn mask_in_place(text: &mut String) -> bool {
    let Cow::Owned(masked) = mask(text) else { return false };
    *text = masked;
    true
}

/// Masks every part of a result, and says whether there was anything to mask.
pub fn mask_output(output: &mut Output) -> bool {
    let bytes = |data: &mut Vec<u8>| mask_bytes(data).map(|masked| *data = masked).is_some();
    let optional = |text: &mut Option<String>| text.as_mut().is_some_and(mask_in_place);
    let mut found = optional(&mut output.structured);
    for block in &mut output.content {
        found |= match block {
            Content::Text(text) => mask_in_place(text),
            Content::Image(media) | Content::Audio(media) => {
                mask_in_place(&mut media.mime_type) | bytes(&mut media.data)
            }
            Content::Document(document) => {
                let body = match &mut document.body {
                    Body::Text(text) => mask_in_place(text),
                    Body::Blob(blob) => bytes(blob),
                };
                body | mask_in_place(&mut document.uri) | optional(&mut document.mime_type)
            }
            Content::Link(link) => {
                mask_in_place(&mut link.uri)
                    | mask_in_place(&mut link.name)
                    | optional(&mut link.description)
                    | optional(&mut link.mime_type)
            }
        };
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_sdk_knows_the_mask() {
        assert_eq!(MASK, creel_sdk::CREDENTIAL_MASK);
    }

    #[test]
    fn a_credential_is_masked_in_every_spelling() {
        let secret = "p\"ss w\\rd&é";
        hold("spellings", [secret]);
        let nested = json!({ "raw": json!({ "a": secret }).to_string(), "b": secret }).to_string();
        assert_eq!(
            mask(&nested),
            json!({ "raw": json!({ "a": MASK }).to_string(), "b": MASK }).to_string()
        );
        assert_eq!(mask("?p=p%22ss+w%5Crd%26%C3%A9"), format!("?p={MASK}"));
    }

    #[test]
    fn a_numeric_password_is_not_found_inside_a_longer_number() {
        hold("numeric", ["482913"]);
        assert_eq!(mask("482913 1700482913000"), format!("{MASK} 1700482913000"));
    }
}
