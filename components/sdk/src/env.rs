//! Environment variables. Ask for each with [`Capability::Env`](crate::Capability::Env).

use crate::Result;
use crate::bindings::creel::plugin::grants;

/// The variable's value, or `None` if it is granted and not set.
pub fn var(name: &str) -> Result<Option<String>> {
    crate::or_fake!(var(name));
    grants::check_env(name)?;
    let mut all = wasip2::cli::environment::get_environment().into_iter();
    Ok(all.find(|(its_name, _)| its_name == name).map(|(_, value)| value))
}
