//! Where state and the audit log are kept, which every command must know.

use serde::Deserialize;

use crate::config::{
    AuditSection, ConfigError, Home, LastRead, ServerEntry, line_of, parse_toml, read_saved,
};
use crate::postgres::Address;

/// The parts of `creel.toml` that say so.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Parts {
    store: Option<ServerEntry>,
    audit: AuditSection,
}

pub struct Storage {
    /// `None` is the home.
    pub store: Option<Address>,
    pub retention: Option<std::time::Duration>,
}

impl Storage {
    /// Reads the file apart from `Config`, as a mistake elsewhere in it must not keep anyone from
    /// revoking a token or reading the log.
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let path = &home.config_file();
        let text = match read_saved(home) {
            Ok((text, _)) => text,
            Err(_) if LastRead::load(home).is_some_and(|last| !last.names_database) => {
                String::new()
            }
            Err(error) => return Err(error),
        };
        let Parts { store, audit } = match parse_toml(path, &text) {
            Err(mistake) if text.contains("postgres") => return Err(mistake),
            parsed => parsed.unwrap_or_default(),
        };
        let beside = |file: &str| path.with_file_name("").join(file);
        let store = store.map(|entry| Address::resolve(&entry, home, beside)).transpose();
        let store = store.map_err(|message| ConfigError::Invalid {
            path: path.into(),
            line: line_of(&text, "store"),
            key: "store".into(),
            message,
        })?;
        Ok(Self { store, retention: audit.retention })
    }
}
