//! Decides whether a call, or a gateway request that it makes, goes ahead.

mod arguments;
mod bounds;
mod budget;
mod limits;
mod matching;
mod scope;

use creel_sdk::policy::{Call, Decision, Request, Subject};
use creel_sdk::{Code, Failure};

use self::arguments::{Arguments, Spelt};
use self::matching::{Examined, Matched};
use crate::CallerPolicy;
use crate::pattern::AGENT;
use crate::redact::holds_mask;
use crate::review::holds_cut_mark;
use crate::rule::{Action, Rule, Taker, is_passthrough};
use crate::settings::Guard;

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
    deciding: Vec<&'a Matched<'a>>,
    examined: &'a Examined<'a>,
    /// The guards that object, each with its finding.
    objections: Vec<(Guard, String)>,
    /// The rules whose bounds on arguments apply.
    bounding: Vec<&'a Rule>,
    overwrites: bool,
    reveals_secret: bool,
}

impl<'a> Act<'a> {
    fn name(&self) -> &str {
        self.method.unwrap_or(&self.tool.name)
    }

    fn rules_that(&self, action: Action) -> impl Iterator<Item = &Matched<'a>> {
        self.deciding.iter().copied().filter(move |matched| matched.action == action)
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
        self.require_budget()?;
        if !call.approved {
            self.count_attempt(
                self.settings.quota.reserve.iter().any(|name| name.matches_exactly(tool)),
            )?;
        }
        let examined = &self.examine(tool, None, arguments);
        // What one of Creel's tools sends to a gateway is seen when it does.
        let sends_requests = !tool.conduct.methods.is_empty() && tool.component != AGENT;
        let matched = self.matching(examined, |rule| {
            rule.foresees(tool) && !(sends_requests && rule.has_conditions())
                || rule.names_nothing()
                || rule.names_tool(tool) && rule.unless.is_none()
        });
        let rules = matched.iter().map(|it| it.rule);
        let act = Act {
            tool,
            method: None,
            declaring: std::slice::from_ref(tool),
            deciding: matched.iter().collect(),
            examined,
            objections: self.objections(examined),
            bounding: rules.clone().filter(|rule| rule.names_tool(tool)).collect(),
            overwrites: tool.conduct.overwrites,
            reveals_secret: tool.conduct.reveals_secret,
        };
        let decision = self.permit(&act, arguments)?;
        if !call.approved {
            self.throttle_rules(
                act.name(),
                sends_requests,
                rules.filter(|rule| rule.covers(tool) || rule.names_nothing()),
            )?;
            self.throttle_overall()?;
        }
        self.take_per_tool(|pattern| pattern.matches_or_does(tool))?;
        Ok(self.question(call, &act).unwrap_or(decision))
    }

    fn judge_request(&self, call: &Call, request: &Request) -> Judged<Decision> {
        let (tool, method, wrappers) = (&call.tool, &request.method, &*request.method.wrappers);
        let name = &*method.name;
        let examined = &self.examine(tool, Some(name), &request.params);
        let binds = |rule: &Rule| rule.binds(name) || wrappers.iter().any(|it| rule.names_tool(it));
        let is_about = |rule: &Rule| {
            binds(rule) || rule.names_tool(tool) && (is_passthrough(tool) || rule.has_conditions())
        };
        let matched = self.matching(examined, |rule| is_about(rule) || rule.names_nothing());
        let rules = matched.iter().map(|it| it.rule);
        let is_undecided = |it: &&Matched| it.rule.has_conditions() || !it.rule.foresees(tool);
        let mut act = Act {
            tool,
            method: Some(name),
            declaring: wrappers,
            deciding: matched.iter().filter(is_undecided).collect(),
            examined,
            objections: self.objections(examined),
            bounding: rules.clone().collect(),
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
            false,
            rules.filter(|rule| {
                rule.has_conditions() || rule.is_about_request(tool, name) && !rule.covers(tool)
            }),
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
        if let Some(matched) = act.rules_that(Action::Deny).next() {
            return denied(&matched.rule.name, self.explain(matched, "forbids", act));
        }
        if let Some((guard, finding)) = act.objections.iter().find(|it| it.0 == Guard::OwnFiles) {
            let message = format!(
                "The guard `own-files` forbids `{name}`: {finding}. Ask the user to do it."
            );
            return denied(guard.name(), message);
        }
        if act.examined.facts.is_too_large {
            let message = format!(
                "`{name}` holds a command that is too long or too deeply nested, or too many paths or destinations, to be judged. Split it up."
            );
            return Err(Denial::new("facts", Code::LimitExceeded, message));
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
            .map(|it| (&*it.rule.name, self.explain(it, "needs approval for", act)))
            .collect();
        for (guard, finding) in &act.objections {
            let (guard, finding) = (guard.name(), finding.trim_end_matches('.'));
            reasons.push((guard, format!("The guard `{guard}` needs approval: {finding}. Approve it only if the user meant that; `guards` lists the guards in force.")));
        }
        if act.examined.facts.effect.is_some() && self.follows_flow() {
            reasons
                .extend(self.flow_question(act.name(), &act.examined.facts).map(|it| ("flow", it)));
        }
        if act.reveals_secret && self.settings.reveal == Action::Ask {
            reasons.push(("reveal", format!("`{}` shows a secret to the model.", act.name())));
        }
        let (rules, reasons): (Vec<_>, Vec<_>) = reasons.into_iter().unzip();
        Some(Decision::ask(*rules.first()?, reasons.join(" ")))
    }

    fn explain(&self, matched: &Matched, verb: &str, act: &Act) -> String {
        let rule = matched.rule;
        let (profile, name) = (&self.caller.profile, act.name());
        let mut finding = format!("Rule `{}` of profile `{profile}` {verb} `{name}`", rule.name);
        if act.method.is_none()
            && !rule.names_tool(act.tool)
            && let Some(method) = act.tool.conduct.methods.iter().find(|it| rule.binds(it))
        {
            finding += &format!(", which sends `{method}`");
        }
        if !matched.finding.is_empty() {
            finding += &format!(", as {}", matched.finding);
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
