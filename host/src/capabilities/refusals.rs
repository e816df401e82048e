//! The `grants` interface, which puts into words the refusals that WASI can only signal.

use super::{Sandbox, http};
use crate::contract::grants::Host;
use crate::contract::{Effect, Failure};

impl Host for Sandbox {
    fn check_http(&mut self, method: String, url: String) -> Result<(), Failure> {
        http::check(&self.permissions, &self.grant, &method, &url).map(drop)
    }

    fn check_dir(&mut self, name: String, writing: bool) -> Result<(), Failure> {
        let effect = if writing { Effect::Write } else { Effect::Read };
        let wanted = self.grant.dirs.dir(Some(&name), writing);
        self.permissions.check(&self.grant, wanted, &format!("writing to /{name}"), effect)
    }

    fn check_env(&mut self, name: String) -> Result<(), Failure> {
        self.permissions.check(&self.grant, self.grant.env.variable(&name), &name, Effect::Read)
    }
}
