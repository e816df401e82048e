//! A token says what was signed, and no other text passes for it.
#![no_main]

#[allow(dead_code)]
#[path = "../../host/src/identity/token.rs"]
mod token;

#[path = "../../host/src/identity/principal.rs"]
mod principal;

use principal::Principal;
use token::Claims;

/// In place of the host's, which live in a file.
struct Keys {
    token_key: Secret,
}

struct Secret(&'static str);

impl Secret {
    fn expose(&self) -> &str {
        self.0
    }
}

libfuzzer_sys::fuzz_target!(|input: (u16, u8, &str, &str, Option<i64>)| {
    let (place, removed, inserted, name, expires) = input;
    let [ours, theirs] = ["ours", "theirs"].map(|key| Keys { token_key: Secret(key) });
    let principal = Principal {
        profile: name.into(),
        agent: Some(inserted.into()),
        scope: [(name.into(), vec![inserted.into()])].into(),
        ..Principal::default()
    };
    let claims = Claims { id: name.into(), expires, principal };
    let token = ours.sign(&claims);
    assert_eq!(ours.verify(&token), Ok(claims));
    assert!(theirs.verify(&token).is_err() && ours.verify(inserted).is_err());

    let (start, mut changed) = (usize::from(place) % (token.len() + 1), token.clone());
    changed.replace_range(start..token.len().min(start + usize::from(removed)), inserted);
    assert!(changed == token || ours.verify(&changed).is_err(), "{token}\n{changed}");
});
