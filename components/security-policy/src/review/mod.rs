//! Decides what the caller sees of a result: scope, masks, allowlist, then size.

mod filter;
pub mod json;
mod page;
mod size;

use creel_sdk::policy::{Call, Method, Outcome, Revision};
use creel_sdk::{
    Audience, Body, Code, Content, Document, Effect, Failure, Output, Place, Result, Scoping,
};

use self::filter::Listing;
pub use self::page::holds_cut_mark;
use self::size::{Excerpt, View};
use crate::CallerPolicy;
use crate::guards::downloads;
use crate::redact::{redact, redact_skill};
use crate::rule::Action;
use crate::settings::Guard;
use crate::units::{count, list};

impl CallerPolicy<'_> {
    pub fn after(
        &self,
        call: &Call,
        outcome: &Outcome,
        output: Output,
    ) -> Result<Option<Revision>> {
        if self.follows_flow() {
            self.follow(call, &output);
        }
        if self.settings.guards.contains(&Guard::DestructiveCommands) && self.host.is_labelled() {
            downloads::follow(&self.host.facts(), self.host);
        }
        let mut revision = Revision {
            output,
            note: String::new(),
            rules: Vec::new(),
            removed: Vec::new(),
            cut: false,
        };
        self.filter_listings(call, outcome, &mut revision)?;
        // Masks come first, as `keep` may remove the name that marks a value as a secret.
        if !self.is_unmasked(call, outcome) {
            self.mask(call, &mut revision);
        }
        self.keep_fields(call, outcome, &mut revision)?;
        self.fit(call, outcome, &mut revision)?;
        Ok(Some(revision).filter(|revision| !revision.rules.is_empty()))
    }

    fn filter_listings(
        &self,
        call: &Call,
        outcome: &Outcome,
        revision: &mut Revision,
    ) -> Result<()> {
        let wrappers = outcome.methods.iter().flat_map(|method| &method.wrappers);
        let declared = wrappers.chain([&call.tool]).flat_map(|tool| match &tool.conduct.scoping {
            Scoping::By(fields) => &**fields,
            _ => &[],
        });
        for field in declared.filter(|field| field.place == Place::Listing) {
            let Some(allowed) = self.scope(&field.scope) else { continue };
            let listing = Listing { field: &field.name, allowed };
            let mut hidden = 0;
            let dropped = filter_data(&mut revision.output, "scope", |json| {
                if listing.excludes(json) {
                    let message = format!("The result is outside your {}.", field.scope);
                    return Err(Failure::new(Code::DeviceOutOfScope, message));
                }
                Ok(listing.apply(json, &mut hidden))
            })?;
            if hidden + dropped > 0 {
                let (kind, names) = (&field.scope, list(allowed));
                report(revision, "scope", &format!("Only your {kind} are listed: {names}."));
            }
        }
        Ok(())
    }

    fn keep_fields(&self, call: &Call, outcome: &Outcome, revision: &mut Revision) -> Result<()> {
        for rule in &self.settings.rules {
            let Some(fields) = &rule.keep else { continue };
            let is_about = |method: &Method| rule.is_about_request(&call.tool, &method.name);
            if !rule.covers(&call.tool) && !outcome.methods.iter().any(is_about) {
                continue;
            }
            let mut removed = Vec::new();
            let keep = |json: &str| Ok(filter::keep(json, fields, &mut removed));
            if filter_data(&mut revision.output, &rule.name, keep)? > 0 {
                removed.push("(a block without fields)".into());
            }
            if !removed.is_empty() {
                let (gone, kept) = (count(removed.len(), "field"), list(fields));
                report(revision, &rule.name, &format!("{gone} withheld. You may see: {kept}."));
            }
            removed.iter().for_each(|name| filter::record(&mut revision.removed, name));
        }
        Ok(())
    }

    fn is_unmasked(&self, call: &Call, outcome: &Outcome) -> bool {
        let reveals = call.tool.conduct.reveals_secret
            || outcome.methods.iter().any(|method| method.reveals_secret);
        let may_reveal = match self.settings.reveal {
            Action::Allow => true,
            Action::Ask => call.approved,
            Action::Deny => false,
        };
        reveals && may_reveal
            || self
                .settings
                .redaction
                .exempt_tools
                .iter()
                .any(|tool| tool.matches_exactly(&call.tool))
    }

    fn mask(&self, call: &Call, revision: &mut Revision) {
        let redact = if is_skill(call) { redact_skill } else { redact };
        let mut rules: Vec<String> = Vec::new();
        let mut masked = |text: &str| {
            let redaction = redact(text, &self.settings.redaction)?;
            rules.extend(redaction.rules);
            Some(redaction.text)
        };
        let Output { content, structured } = &mut revision.output;
        // Structured content usually repeats the payload, which need not be scanned twice.
        let mirrors =
            matches!((content.first(), &structured), (Some(Content::Text(a)), Some(b)) if a == b);
        let mut texts: Vec<&mut String> = structured.iter_mut().filter(|_| !mirrors).collect();
        for block in content.iter_mut() {
            match block {
                Content::Text(text) => texts.push(text),
                Content::Image(media) | Content::Audio(media) => texts.push(&mut media.mime_type),
                Content::Link(link) => {
                    texts.extend([&mut link.uri, &mut link.name]);
                    texts.extend(link.description.iter_mut().chain(&mut link.mime_type));
                }
                Content::Document(Document { uri, mime_type, body }) => {
                    texts.extend(mime_type.iter_mut().chain([uri]));
                    match body {
                        Body::Text(text) => texts.push(text),
                        Body::Blob(bytes) => {
                            if let Some(text) = str::from_utf8(bytes).ok().and_then(&mut masked) {
                                *bytes = text.into_bytes();
                            }
                        }
                    }
                }
            }
        }
        for text in texts {
            if let Some(new) = masked(text) {
                *text = new;
            }
        }
        if rules.is_empty() {
            return;
        }
        if mirrors && let Some(Content::Text(payload)) = content.first() {
            *structured = Some(payload.clone());
        }
        rules.sort_unstable();
        rules.dedup();
        say(revision, &format!("Sensitive values were masked ({}).", rules.join(", ")));
        revision.rules.extend(rules);
    }

    fn fit(&self, call: &Call, outcome: &Outcome, revision: &mut Revision) -> Result<()> {
        // No model reads what an operator's tool returns, and an export that is cut is data lost.
        // A skill is the operator's own text, and has no way to be read in parts.
        let is_whole = call.tool.conduct.audience == Audience::Operator || is_skill(call);
        let limit = self.settings.max_result.0.filter(|_| !is_whole);
        let limit = limit.map_or(usize::MAX, |size| size.0);
        let view = outcome.view.as_deref().map_or_else(|| Ok(View::default()), View::parse);
        let is_held = view.as_ref().is_ok_and(|view| view.result.is_some());
        let excerpt = match view.and_then(|view| Excerpt::of(&revision.output, &view, limit)) {
            Ok(excerpt) => excerpt,
            // The result of a write cannot be had again, so a mistake in `_view` must not lose it.
            Err(mistake) if !is_held && call.tool.conduct.effect != Effect::Read => {
                report(revision, "view", &format!("`_view` was ignored. {}", mistake.message));
                Excerpt::of(&revision.output, &View::default(), limit)?
            }
            Err(mistake) => return Err(mistake),
        };
        if let Some(mut excerpt) = excerpt {
            revision.cut = excerpt.is_cut();
            let rule = if revision.cut { "max-result" } else { "view" };
            report(revision, rule, &excerpt.note(&call.id));
            revision.output = excerpt.output;
        }
        Ok(())
    }
}

/// No tool's own name can hold a colon.
fn is_skill(call: &Call) -> bool {
    call.tool.name.starts_with("skill:") && call.tool.component != "agent"
}

/// Runs a filter over each JSON object or array in a result. Any other block cannot be filtered,
/// so it is dropped and counted. A result with nothing left is withheld.
fn filter_data(
    output: &mut Output,
    rule: &str,
    mut filter: impl FnMut(&str) -> Result<String>,
) -> Result<usize> {
    let mut filtered = |text: &str| {
        let data = json::checked(text).filter(|json| json.starts_with(['[', '{']));
        data.map(&mut filter).transpose()
    };
    let unfilterable = || {
        let message = format!(
            "The result is withheld: `{rule}` filters it, and it is not a JSON object or array."
        );
        Failure::new(Code::PolicyDenied, message)
    };
    if let Some(structured) = &mut output.structured {
        *structured = filtered(structured)?.ok_or_else(unfilterable)?;
    }
    let mut dropped = 0;
    for mut block in std::mem::take(&mut output.content) {
        match &mut block {
            Content::Text(text) | Content::Document(Document { body: Body::Text(text), .. }) => {
                if let Some(new) = filtered(text)? {
                    *text = new;
                    output.content.push(block);
                    continue;
                }
            }
            _ => {}
        }
        dropped += 1;
    }
    if dropped > 0 && output.content.is_empty() {
        let payload = output.structured.clone().ok_or_else(unfilterable)?;
        output.content.push(Content::Text(payload));
    }
    Ok(dropped)
}

fn report(revision: &mut Revision, rule: &str, note: &str) {
    if !revision.rules.iter().any(|known| known == rule) {
        revision.rules.push(rule.into());
    }
    say(revision, note);
}

fn say(revision: &mut Revision, note: &str) {
    if !revision.note.is_empty() {
        revision.note.push(' ');
    }
    revision.note.push_str(note);
}
