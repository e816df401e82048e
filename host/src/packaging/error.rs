//! Why a component was not made, shipped or installed.

use std::path::PathBuf;

use bytesize::ByteSize;

use crate::config::ConfigError;
use crate::files::FileError;
use crate::runtime::LoadError;

#[derive(Debug, thiserror::Error)]
pub enum PackagingError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Config(#[from] ConfigError),

    #[error(
        "`{0}` cannot name a project. Use up to 64 lower-case letters, digits, `-` and `_`, starting with a letter."
    )]
    ProjectName(String),
    #[error("{0} exists already. Choose another name, or move it aside.")]
    Exists(PathBuf),
    #[error(
        "{0} has no Cargo.toml, pyproject.toml or package.json. Start a project with `creel new`."
    )]
    NoProject(PathBuf),
    #[error("{0} does not describe a Creel project: {1}. Compare it with one from `creel new`.")]
    Project(PathBuf, String),
    #[error("{tool} is missing. To install it: {command}")]
    Toolchain { tool: &'static str, command: String },
    #[error("{0} failed. Its messages are above.")]
    Build(&'static str),
    #[error(
        "Cargo failed. Its messages are above. If they name `__wbindgen` or `getrandom`, a dependency expects a browser, which a component does not have.{0}"
    )]
    ForBrowsers(String),
    #[error("It would build, and then not work. {0}")]
    Unfit(String),
    #[error("That file is from `creel dev`. Make the one to ship with `creel build`.")]
    DevelopmentBuild,

    #[error("{0} is a directory. Name a .wasm file, such as the one that `creel build {0}` makes.")]
    Directory(PathBuf),
    #[error(
        "`{0}` is not an OCI reference. Write it with its registry, as in registry.example.com/team/weather:1.0.0."
    )]
    Reference(String),
    #[error("That address {0}. Use https://, or http:// on loopback.")]
    Address(&'static str),
    #[error("The transfer failed: {0}. Check the address and the network.")]
    Transfer(String),
    #[error("The download is over {0}, and was stopped. Check the address.")]
    TooLarge(ByteSize),
    #[error(
        "The registry refused access. Set CREEL_REGISTRY={0}, with CREEL_REGISTRY_USERNAME and CREEL_REGISTRY_PASSWORD."
    )]
    Login(String),
    #[error("That reference is not one `application/wasm` layer. Upload it with `creel push`.")]
    Layout,
    #[error("The registry sent something that does not have the digest {0}. Have it pushed again.")]
    Digest(String),

    #[error("The component is refused: {0}.")]
    Load(#[from] LoadError),
    #[error(
        "The component does not accept its configuration at `{key}`: {message}. Give what it needs with --config KEY=VALUE."
    )]
    NeedsConfig { key: String, message: String },
    #[error("The component asks for more than a person can review. Report this to its author.")]
    Unreviewable,
    #[error("The component's key for `{0}` {1}. Report this to its author.")]
    Credential(String, &'static str),
    #[error(
        "`{0}` cannot name a component. Choose up to 64 letters, digits, `_` and `-` with --name."
    )]
    ComponentName(String),
    #[error("The name `{0}` belongs to {1}. Choose another with --name.")]
    NameTaken(String, &'static str),
    #[error("`{other}` already provides the tool `{tool}`. Remove or disable one of the two.")]
    Clash { tool: String, other: String },
    #[error(
        "The component leaves nothing open under `{0}`. --grant takes dirs.NAME=PATH, sql.NAME=FILE or http=ORIGIN, for what it asks for."
    )]
    NotOpen(String),
    #[error(
        "`{0}` cannot name a server. Choose up to 64 letters, digits, `_` and `-`, and no name of a component."
    )]
    ServerName(String),
    #[error("{0}")]
    Unadoptable(&'static str),
    #[error("There is no program `{0}`. Install it, or give its path.")]
    NoProgram(String),
    #[error(
        "A server's --grant is dirs.NAME=PATH, dirs.NAME=PATH:rw, env=VARIABLE or network=true. To set a variable, use --config env.VARIABLE=VALUE."
    )]
    ServerGrant,
    #[error(
        "`{other}` already provides `{tool}`. Tell them apart with `--config prefix={server}_`."
    )]
    ServerClash { tool: String, other: String, server: String },
    #[error("--setting is for a policy, and this is not one. A pack takes --config.")]
    NotAPolicy,
    #[error("Nothing was changed, as Creel would refuse the result. {0}")]
    Rejected(String),
    #[error("Nothing was changed, as the skill would not be served: {0}.")]
    NotServed(String),
    #[error("{0} changed meanwhile, and was left as it is. Run the command again.")]
    Raced(PathBuf),
    #[error("There is no component `{0}`. `creel list` prints their names.")]
    NotInstalled(String),
    #[error("`{0}` is built in. To switch it off, set `enabled = false` under [components.{0}].")]
    BuiltIn(String),
}

impl PackagingError {
    pub fn needs(mistake: &crate::contract::ConfigError) -> Self {
        let brief = |text: &str, most| crate::text::shorten(text.into(), most);
        let message = brief(mistake.message.trim_end_matches('.'), 300);
        Self::NeedsConfig { key: brief(&mistake.key, 100), message }
    }
}
