//! Decides whether a call, or a gateway request that it makes, goes ahead.

mod arguments;
mod bounds;
mod limits;
mod scope;

use creel_sdk::policy::{Call, Decision, Request, Subject};
use creel_sdk::{Code, Failure};

use self::arguments::{Arguments, Spelt};
use crate::CallerPolicy;
use crate::redact::holds_mask;
use crate::review::holds_cut_mark;
use crate::rule::{Action, Rule, Taker, is_passthrough};

/// A refusal, and the setting behind it.
struct Denial {
    rule: String,
    failure: Failure,
}

impl Denial {
    fn new(rule: &str, code: Code, message: String) -> Self {
        Self { rule: rule.into(), failure: Failure::new(code, message) }
    }
}

type Judged<T = ()> = Result<T, Denial>;

/// What a call and a gateway request have in common.
struct Act<'a> {
    /// The tool that is called.
    tool: &'a Subject,
    /// The method, if the act is a request of that tool's.
    method: Option<&'a str>,
    /// The tools whose declarations of scope apply.
    declaring: &'a [Subject],
    /// The rules whose actions apply.
    deciding: Vec<&'a Rule>,
    /// The rules whose bounds on arguments apply.
    bounding: Vec<&'a Rule>,
    overwrites: bool,
    reveals_secret: bool,
}

impl<'a> Act<'a> {
    fn name(&self) -> &str {
        self.method.unwrap_or(&self.tool.name)
    }

    fn rules_that(&self, action: Action) -> impl Iterator<Item = &Rule> {
        self.deciding.iter().copied().filter(move |rule| rule.action == action)
    }

    /// How this act takes an argument that a rule names.
    fn spelt(&self, rule: &'a Rule, path: &'a String) -> Spelt<'a> {
        let spelling =
            rule.spelling(path, self.method.map_or(Taker::Tool(self.tool), Taker::Method));
        // A tool that has the argument was given it when it was called, and may have used it itself.
        let is_settled = self.method.is_some() && rule.is_declared(path, Taker::Tool(self.tool));
        Spelt {
            rule: &rule.name,
            paths: spelling.map_or(std::slice::from_ref(path), |it| &it.paths),
            declarations: spelling.filter(|_| !is_settled).map_or(&[], |it| &it.declarations),
        }
    }
}

impl CallerPolicy<'_> {
    pub fn before(&self, call: &Call, arguments: &str) -> Decision {
        decide(self.judge_call(call, arguments))
    }

    pub fn before_request(&self, call: &Call, request: &Request) -> Decision {
        decide(self.judge_request(call, request))
    }

    pub fn refused(&self, tool: &str) -> Decision {
        let tool = tool.replace('.', "_");
        let reserved = self.settings.quota.reserve.iter().any(|name| name.matches_name(&tool));
        decide(self.count_attempt(reserved).map(|()| Decision::allow()))
    }

    fn judge_call(&self, call: &Call, arguments: &str) -> Judged<Decision> {
        let tool = &call.tool;
        if !call.approved {
            self.count_attempt(
                self.settings.quota.reserve.iter().any(|name| name.matches_exactly(tool)),
            )?;
        }
        let rules = self.settings.rules.iter();
        let act = Act {
            tool,
            method: None,
            declaring: std::slice::from_ref(tool),
            deciding: rules.clone().filter(|rule| rule.foresees(tool)).collect(),
            bounding: rules.clone().filter(|rule| rule.names_tool(tool)).collect(),
            overwrites: tool.conduct.overwrites,
            reveals_secret: tool.conduct.reveals_secret,
        };
        let decision = self.permit(&act, arguments)?;
        if !call.approved {
            self.throttle_rules(act.name(), rules.filter(|rule| rule.covers(tool)))?;
            self.throttle_overall()?;
        }
        self.take_per_tool(|pattern| pattern.matches_or_does(tool))?;
        Ok(self.question(call, &act).unwrap_or(decision))
    }

    fn judge_request(&self, call: &Call, request: &Request) -> Judged<Decision> {
        let (tool, method, wrappers) = (&call.tool, &request.method, &*request.method.wrappers);
        let (name, rules) = (&*method.name, self.settings.rules.iter());
        let binds = |rule: &Rule| rule.binds(name) || wrappers.iter().any(|it| rule.names_tool(it));
        let bounds = |rule: &&Rule| binds(rule) || is_passthrough(tool) && rule.names_tool(tool);
        let mut act = Act {
            tool,
            method: Some(name),
            declaring: wrappers,
            deciding: rules.clone().filter(|rule| binds(rule) && !rule.foresees(tool)).collect(),
            bounding: rules.clone().filter(bounds).collect(),
            overwrites: method.overwrites || wrappers.iter().any(|it| it.conduct.overwrites),
            reveals_secret: method.reveals_secret
                || wrappers.iter().any(|it| it.conduct.reveals_secret),
        };
        if wrappers.is_empty() && is_passthrough(tool) {
            self.require_scope_rule(&act)?;
        }
        let decision = self.permit(&act, &request.params)?;
        // What was asked or charged when the call began is not asked or charged again.
        act.reveals_secret &= !tool.conduct.reveals_secret;
        if let Some(question) = self.question(call, &act) {
            return Ok(question);
        }
        self.throttle_rules(
            name,
            rules.filter(|rule| rule.is_about_request(tool, name) && !rule.covers(tool)),
        )?;
        self.take_per_tool(|pattern| {
            is_passthrough(tool) && pattern.stands_for(name) && !pattern.matches(tool)
        })?;
        Ok(decision)
    }

    /// Applies everything that needs neither a counter nor a person.
    fn permit(&self, act: &Act, arguments: &str) -> Judged<Decision> {
        let name = act.name();
        let denied = |rule, message| Err(Denial::new(rule, Code::PolicyDenied, message));
        if let Some(rule) = act.rules_that(Action::Deny).next() {
            return denied(&rule.name, self.explain(rule, "forbids", act));
        }
        if act.reveals_secret && self.settings.reveal == Action::Deny {
            let profile = &self.caller.profile;
            let message = format!(
                "`{name}` reveals a secret, which `reveal` in profile `{profile}` forbids."
            );
            return denied("reveal", message);
        }
        if act.overwrites && (holds_mask(arguments) || holds_cut_mark(arguments)) {
            let message = format!(
                "`{name}` overwrites stored content, and its arguments hold a REDACTED mask or a \
                 CUT mark from an earlier result. Saving that would destroy what it stands for. \
                 Send only the parts that you are changing, or ask the user to make the edit."
            );
            return denied("write-back", message);
        }
        let mut arguments = Arguments::new(arguments);
        self.confine(act, &mut arguments)?;
        for rule in &act.bounding {
            bounds::clamp(act, rule, &mut arguments)?;
            bounds::narrow_window(act, rule, &mut arguments, self.host)?;
        }
        Ok(arguments.into_decision())
    }

    /// A decision holds one question, so that gives every reason to ask.
    fn question(&self, call: &Call, act: &Act) -> Option<Decision> {
        if call.approved {
            return None;
        }
        let mut reasons: Vec<_> = act
            .rules_that(Action::Ask)
            .map(|rule| (&*rule.name, self.explain(rule, "needs approval for", act)))
            .collect();
        if act.reveals_secret && self.settings.reveal == Action::Ask {
            reasons.push(("reveal", format!("`{}` shows a secret to the model.", act.name())));
        }
        let (rules, reasons): (Vec<_>, Vec<_>) = reasons.into_iter().unzip();
        Some(Decision::ask(*rules.first()?, reasons.join(" ")))
    }

    fn explain(&self, rule: &Rule, verb: &str, act: &Act) -> String {
        let (profile, name) = (&self.caller.profile, act.name());
        let mut finding = format!("Rule `{}` of profile `{profile}` {verb} `{name}`", rule.name);
        if act.method.is_none()
            && !rule.names_tool(act.tool)
            && let Some(method) = act.tool.conduct.methods.iter().find(|it| rule.binds(it))
        {
            finding += &format!(", which sends `{method}`");
        }
        match &rule.reason {
            Some(reason) => format!("{finding}: {}.", reason.trim_end_matches('.')),
            None => finding + ".",
        }
    }
}

fn decide(judged: Judged<Decision>) -> Decision {
    judged.unwrap_or_else(|denial| Decision::deny(denial.rule, denial.failure))
}
