//! The name of one agent's memory of one person, or of that person's project.

use std::fmt::Write as _;

use sha2::{Digest, Sha256};

const PREFIX: &str = "openclaw:agent:";
const PERSON: &str = ":person:";
const PROJECT: &str = ":project:";
/// Begins the label of a project whose key was never kept.
const DIGEST_MARK: &str = "sha256:";

#[derive(Clone, Default)]
pub struct Scope {
    name: String,
    pub agent: String,
    /// The owner has none.
    pub person: Option<String>,
    /// The project's key, or else its digest.
    pub project: Option<String>,
}

impl Scope {
    pub fn new(agent: &str, person: Option<&str>, project: Option<&str>) -> Self {
        Self::with_digest(agent, person, project.map(|key| (key, digest(key))))
    }

    /// For the operator, who may name a project by its digest.
    pub fn labelled(agent: &str, person: Option<&str>, project: Option<&str>) -> Self {
        Self::with_digest(agent, person, project.map(|label| (label, digest_of_label(label))))
    }

    fn with_digest(agent: &str, person: Option<&str>, project: Option<(&str, String)>) -> Self {
        let mut name = [PREFIX, &encode(agent)].concat();
        name.extend(person.map(|person| [PERSON, &encode(person)].concat()));
        name.extend(project.as_ref().map(|(_, digest)| [PROJECT, digest].concat()));
        let (person, project) = (person.map(Into::into), project.map(|(label, _)| label.into()));
        Self { name, agent: agent.into(), person, project }
    }

    /// The scope that has this name, if it is a caller's.
    pub fn named(name: &str, project_key: Option<&str>) -> Option<Self> {
        let split = |text: &'_ str, mark| match text.split_once(mark) {
            Some((before, after)) => (before.to_owned(), Some(after.to_owned())),
            None => (text.to_owned(), None),
        };
        let (rest, digest) = split(name.strip_prefix(PREFIX)?, PROJECT);
        let (agent, person) = split(&rest, PERSON);
        let label = digest.map(|it| project_key.map_or([DIGEST_MARK, &it].concat(), Into::into));
        let scope = Self::labelled(
            &decode(&agent),
            person.map(|it| decode(&it)).as_deref(),
            label.as_deref(),
        );
        (scope.name == name).then_some(scope)
    }

    /// No caller has this one.
    pub fn for_self_test() -> Self {
        Self { name: "creel:doctor".into(), ..Self::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn project_key(&self) -> Option<&str> {
        self.project.as_deref().filter(|label| !label.starts_with(DIGEST_MARK))
    }

    pub fn is_of_project(&self, label: &str) -> bool {
        self.name.ends_with(&[PROJECT, &digest_of_label(label)].concat())
    }
}

fn digest_of_label(label: &str) -> String {
    let is_digest = |it: &&str| it.len() == 32 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    label.strip_prefix(DIGEST_MARK).filter(is_digest).map_or_else(|| digest(label), Into::into)
}

/// As JavaScript's encodeURIComponent does, so that the names equal PowerContext's.
pub fn encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

fn decode(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (digits, plain) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(plain.bytes()));
    }
    String::from_utf8_lossy(&bytes).into()
}

/// The first 32 hex digits of the text's SHA-256.
pub fn digest(text: &str) -> String {
    let first = Sha256::digest(text)[..16].iter().fold(0, |all, &byte| all << 8 | u128::from(byte));
    format!("{first:032x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_can_spell_another_scope() {
        let project = "openclaw:agent:a:project:ba7816bf8f01cfea414140de5dae2223";
        assert_eq!(Scope::new("a", None, Some("abc")).name(), project);
        assert_ne!(
            Scope::new("a", None, Some(&format!("sha256:{}", digest("abc")))).name(),
            project
        );
        assert_eq!(
            Scope::new("a:project:泵", Some("irc:b:project:c"), None).name(),
            "openclaw:agent:a%3Aproject%3A%E6%B3%B5:person:irc%3Ab%3Aproject%3Ac"
        );
    }

    #[test]
    fn a_name_gives_back_its_parts() {
        let scope = Scope::new("泵 100%", Some("irc:b"), Some("/srv/a"));
        let read = Scope::named(scope.name(), None).unwrap();
        assert_eq!((&*read.agent, read.person.as_deref()), ("泵 100%", Some("irc:b")));
        assert!(read.is_of_project("/srv/a") && read.project_key().is_none());
        assert!(Scope::named(Scope::for_self_test().name(), None).is_none());
    }
}
