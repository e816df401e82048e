//! Gathers the labels of an act: the embedded ones, a pack's and the operator's.

use std::cell::LazyCell;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::values::texts_at;
use crate::config::{AGENT_COMPONENT, Labels};
use crate::contract::labels::ToolLabels;
use crate::text;

static EMBEDDED: LazyLock<Vec<Labels>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        labels: Vec<Labels>,
    }
    toml::from_str::<File>(include_str!("labels.toml")).expect("the labels are valid").labels
});

#[derive(Clone, Copy)]
pub enum Labelled<'a> {
    Tool { component: &'a str, name: &'a str },
    Method(&'a str),
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.contains(['*', '?']) && WildMatch::new(pattern).matches(name)
}

impl Labelled<'_> {
    fn is_named_by(self, labels: &Labels) -> bool {
        match self {
            Self::Method(name) => labels.methods.iter().any(|pattern| matches(pattern, name)),
            Self::Tool { component, name } => labels.tools.iter().any(|pattern| {
                let (owner, tool) = pattern.split_once('/').unwrap_or((component, pattern));
                matches(owner, component) && matches(&text::served_name(tool), name)
            }),
        }
    }

    /// The entries that apply with these arguments, which are JSON text.
    pub fn labels(self, operators: &[Labels], arguments: &str) -> Vec<Labels> {
        let embedded: &[Labels] = match self {
            Self::Tool { component, .. } if component != AGENT_COMPONENT => &[],
            _ => &EMBEDDED,
        };
        let arguments = LazyCell::new(|| arguments.parse::<Value>().unwrap_or_default());
        let holds = |(path, values): (&String, &Vec<String>)| {
            let given = texts_at(&arguments, path);
            given.iter().any(|it| values.iter().any(|value| value.eq_ignore_ascii_case(it.trim())))
        };
        let named = embedded.iter().chain(operators).filter(|labels| self.is_named_by(labels));
        named.filter(|labels| labels.when.iter().all(holds)).cloned().collect()
    }
}

impl From<&ToolLabels> for Labels {
    fn from(declared: &ToolLabels) -> Self {
        let ToolLabels { destinations, paths, commands, untrusted, echoes, vouches, .. } =
            declared.clone();
        Self { destinations, paths, commands, untrusted, echoes, vouches, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_labels_name_only_methods_that_exist() {
        let methods = EMBEDDED.iter().flat_map(|it| it.methods.iter().chain(&it.stands_for));
        assert!(methods.clone().count() > 10);
        for method in methods {
            assert!(
                include_str!("../../../catalog/methods.tsv").contains(&format!("\n{method}\t")),
                "{method}"
            );
        }
    }
}
