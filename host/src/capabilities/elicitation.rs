//! Questions for the client's user, which need no grant.

use super::{Sandbox, denied};
use crate::contract::Failure;
use crate::contract::elicitation::{Answer, Host, Question};

impl Host for Sandbox {
    /// A call that must wait is stopped by a trap, so that it can do nothing more meanwhile.
    async fn ask(
        &mut self,
        questions: Vec<Question>,
    ) -> wasmtime::Result<Result<Vec<Answer>, Failure>> {
        let Some(supervisor) = self.permissions.supervisor.clone() else {
            return Ok(Err(denied("The user can be asked only while a tool runs.")));
        };
        let answered = supervisor.ask(questions).await.transpose();
        Ok(answered.ok_or_else(|| Failure::unavailable("It waits for the user's answer."))?)
    }
}
