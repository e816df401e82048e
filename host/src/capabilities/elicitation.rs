//! Questions for the client's user.

use super::Sandbox;
use crate::contract::Failure;
use crate::contract::elicitation::{Answer, Host, Question};

impl Host for Sandbox {
    async fn ask(&mut self, _: Vec<Question>) -> wasmtime::Result<Result<Vec<Answer>, Failure>> {
        Ok(Err(Failure::unavailable("The user cannot be asked.")))
    }
}
