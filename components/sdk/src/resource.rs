//! The role of a source of resources.

use serde::de::DeserializeOwned;

use crate::bindings::resources::exports::creel::plugin::resources::ResourceInfo;
use crate::{Body, Component, Place, Result, Scoping, parse_arguments};

/// The role of a source of resources. Name it `resources` in [`export!`](crate::export).
pub trait Resources: Component {
    /// The resources. Called for each request, so keep it cheap.
    fn resources(&self) -> Vec<Resource>;
}

type Read = Box<dyn Fn(&str) -> Result<Body>>;

/// Something that a client can read by its address, or a family of such things.
pub struct Resource {
    pub(crate) info: ResourceInfo,
    pub(crate) read: Read,
}

impl Resource {
    /// `uri` may hold `{name}`, for text without a `/`, and `{+name}`, for any text. These become
    /// the fields of `V`. `read` returns text or bytes.
    pub fn new<V: DeserializeOwned, B: Into<Body>>(
        name: impl Into<String>,
        uri: impl Into<String>,
        description: impl Into<String>,
        read: impl Fn(V) -> Result<B> + 'static,
    ) -> Self {
        let info = ResourceInfo {
            name: name.into(),
            uri: uri.into(),
            description: description.into(),
            mime_type: None,
            scoping: Scoping::Undeclared,
        };
        let read = move |variables: &str| read(parse_arguments(variables)?).map(Into::into);
        Self { info, read: Box::new(read) }
    }

    /// Says what it holds, such as `text/markdown`.
    #[must_use]
    pub fn mime_type(mut self, mime_type: &str) -> Self {
        self.info.mime_type = Some(mime_type.into());
        self
    }

    /// Declares that the variable `name` names a thing in `scope`.
    #[must_use]
    pub fn scoped(mut self, name: &str, scope: &str) -> Self {
        self.info.scoping.add(Place::Value, name, scope);
        self
    }

    /// Declares that the resource touches nothing scoped, so that a scoped caller may read it.
    #[must_use]
    pub fn scope_free(mut self) -> Self {
        self.info.scoping = Scoping::Free;
        self
    }
}
