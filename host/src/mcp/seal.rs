//! A dialogue as the `requestState` that a client carries between rounds. It opens for the caller
//! that it was sealed for, in this process, once: so a repeated last round repeats no write.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{RequestStateCodec, SealOptions};

use super::rounds::PATIENCE;
use crate::identity::Identity;
use crate::pipeline::Dialogue;
use crate::text;

type Serial = [u8; 16];

static CODEC: LazyLock<RequestStateCodec> = LazyLock::new(|| {
    RequestStateCodec::try_new(text::random::<32>()).expect("the key is long enough")
});

/// The states that have been opened, until they would have expired anyway.
static SPENT: LazyLock<Mutex<HashMap<Serial, Instant>>> = LazyLock::new(Mutex::default);

pub fn seal(dialogue: Dialogue, identity: &Identity) -> String {
    let options = SealOptions::new().associated_data(identity.key.as_bytes()).ttl(PATIENCE);
    let serial: Serial = text::random();
    CODEC.seal_json_with(&(serial, dialogue), &options).expect("a dialogue is always JSON")
}

pub fn open(sealed: &str, identity: &Identity) -> Result<Dialogue, ErrorData> {
    let refuse = |message: &'static str| ErrorData::invalid_params(message, None);
    let (serial, dialogue): (Serial, _) = CODEC.open_json_with(sealed, identity.key.as_bytes()).map_err(|_| {
        refuse("The `requestState` has been changed, has expired or is another caller's. Make the call afresh, without it.")
    })?;
    let mut spent = SPENT.lock();
    spent.retain(|_, opened| opened.elapsed() < PATIENCE * 2);
    match spent.insert(serial, Instant::now()) {
        None => Ok(dialogue),
        Some(_) => Err(refuse(
            "The `requestState` has been used, so the call may have run. Check what happened before you make it afresh.",
        )),
    }
}
