//! A dialogue as the `requestState` that a client carries between rounds. It opens for the caller
//! that it was sealed for, once, in this process or its replicas: so a repeated last round repeats
//! no write.

use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{RequestStateCodec, SealOptions};

use crate::contract::Failure;
use crate::identity::Identity;
use crate::pipeline::Dialogue;
use crate::state::{State, StoreError};
use crate::text;

/// How long the user has to answer.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

async fn codec(state: &State) -> Result<RequestStateCodec, StoreError> {
    let key = state.sealing_key().await?.expose().as_bytes().to_vec();
    Ok(RequestStateCodec::try_new(key).expect("the key is long enough"))
}

pub async fn seal(
    state: &State,
    dialogue: Dialogue,
    identity: &Identity,
) -> Result<String, Failure> {
    let options = SealOptions::new().associated_data(identity.key.as_bytes()).ttl(ANSWER_TIMEOUT);
    let serial = hex::encode(text::random::<16>());
    let sealed = codec(state).await?.seal_json_with(&(serial, dialogue), &options);
    Ok(sealed.expect("a dialogue is always JSON"))
}

pub async fn open(state: &State, sealed: &str, identity: &Identity) -> Result<Dialogue, ErrorData> {
    let refuse = |message: &'static str| ErrorData::invalid_params(message, None);
    let unavailable = |error| ErrorData::internal_error(Failure::from(error).render(), None);
    let codec = codec(state).await.map_err(unavailable)?;
    let (serial, dialogue): (String, _) = codec.open_json_with(sealed, identity.key.as_bytes()).map_err(|_| {
        refuse("The `requestState` has been changed, has expired or is another caller's. Make the call afresh, without it.")
    })?;
    match state.spend(&serial, ANSWER_TIMEOUT * 2).await.map_err(unavailable)? {
        true => Ok(dialogue),
        false => Err(refuse(
            "The `requestState` has been used, so the call may have run. Check what happened before you make it afresh.",
        )),
    }
}
