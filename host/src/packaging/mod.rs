//! A component's way from its author to an operator: scaffold, build, sign, push, fetch, install.
//! Nothing here runs while Creel serves.

mod adoption;
mod artifact;
mod build;
mod cargo;
mod config_file;
pub mod credentials;
mod download;
mod error;
mod install;
mod key;
mod manifest;
mod origin;
mod registry;
mod removal;
mod request;
mod scaffold;
mod sdk;
mod server;
mod skill_folder;
mod templates;

pub use adoption::Adoption;
pub use artifact::Artifact;
pub use build::{Language, Project};
pub use config_file::{Assignment, ConfigFile};
pub use download::{client, is_loopback};
pub use error::PackagingError;
pub use install::{AddOptions, Installation, config_of};
pub use key::PublisherKey;
pub use origin::Origin;
pub use registry::push;
pub use removal::remove;
pub use request::{Request, leak, warnings};
pub use scaffold::{Kind, scaffold};
pub use sdk::Update;
pub use server::{ServerEdit, as_argument};
pub use skill_folder::SkillFolder;

type Result<T, E = PackagingError> = std::result::Result<T, E>;
