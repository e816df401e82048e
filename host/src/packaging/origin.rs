//! Where an operator gets a component.

use std::path::{Path, PathBuf};

use oci_client::Reference;
use url::Url;

use super::{Artifact, PackagingError, Result, download, registry};
use crate::config::Environment;
use crate::runtime::MAX_FILE_SIZE;

#[derive(Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    Url(Url),
    Registry(Reference),
}

impl Origin {
    /// A mistyped path stays a path: nothing is looked up in a registry that was not named.
    pub fn parse(source: &str) -> Result<Self> {
        if source.starts_with("oci://") {
            return registry::reference(source).map(Self::Registry);
        }
        if source.contains("://") {
            let url = Url::parse(source).map_err(|_| PackagingError::Address("is not a URL"))?;
            return Ok(Self::Url(url));
        }
        let is_file = source.ends_with(".wasm") || Path::new(source).exists();
        let reference = registry::reference(source).ok().filter(|_| !is_file);
        Ok(reference.map_or_else(|| Self::File(source.into()), Self::Registry))
    }

    pub async fn fetch(&self, environment: &Environment) -> Result<Artifact> {
        match self {
            Self::File(path) => Artifact::read(path),
            Self::Url(url) => {
                let response = download::client(url)?.get(url.clone()).send().await?;
                Artifact::new(download::body(response, MAX_FILE_SIZE).await?)
            }
            Self::Registry(reference) => {
                Artifact::new(registry::pull(reference, environment).await?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_registry_is_taken_for_one() {
        for path in ["weather", "team/weather:1", "./weather", "../a/b", "v1.2/weather.wasm"] {
            assert_eq!(Origin::parse(path).unwrap(), Origin::File(path.into()));
        }
        for reference in ["a.test/weather", "localhost/a:1", "oci://127.0.0.1:5000/a.wasm"] {
            assert!(matches!(Origin::parse(reference), Ok(Origin::Registry(_))), "{reference}");
        }
        assert!(matches!(Origin::parse("oci://weather"), Err(PackagingError::Reference(_))));
    }
}
