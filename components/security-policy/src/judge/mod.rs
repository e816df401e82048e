//! Decides whether a call, or a gateway request that it makes, goes ahead.

mod arguments;
mod bounds;
mod limits;
mod scope;

use creel_sdk::policy::{Call, Decision, Request, Subject};
use creel_sdk::{Code, Failure};

use self::arguments::Arguments;
use crate::CallerPolicy;
use crate::redact::holds_mask;
use crate::review::holds_cut_mark;
use crate::rule::{Action, Rule};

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

/// What a rule does about an argument that is not there.
#[derive(Clone, Copy, PartialEq)]
enum Absent {
    Fill,
    /// The tool may have renamed it, and a gateway refuses a param that it does not know.
    Leave,
}

/// What a call and a gateway request have in common.
struct Act<'a> {
    /// The tool or the method.
    name: &'a str,
    /// The tools whose declarations apply.
    tools: &'a [Subject],
    /// The rules that apply in full.
    rules: Vec<&'a Rule>,
    /// The rules on methods that a tool is going to send. Only their actions apply yet.
    foreseen: Vec<&'a Rule>,
    /// The rules on the tool that sends a request. They bound only the params that it holds.
    inherited: Vec<&'a Rule>,
    overwrites: bool,
    reveals_secret: bool,
}

impl Act<'_> {
    fn rules_that(&self, action: Action) -> impl Iterator<Item = &Rule> {
        self.rules.iter().chain(&self.foreseen).copied().filter(move |rule| rule.action == action)
    }

    fn bounding_rules(&self) -> impl Iterator<Item = (&Rule, Absent)> {
        let own = self.rules.iter().map(|&rule| (rule, Absent::Fill));
        own.chain(self.inherited.iter().map(|&rule| (rule, Absent::Leave)))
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
            self.count_attempt(self.settings.quota.reserve.iter().any(|name| name.matches(tool)))?;
        }
        let rules = self.settings.rules.iter();
        let act = Act {
            name: &tool.name,
            tools: std::slice::from_ref(tool),
            rules: rules.clone().filter(|rule| rule.names_tool(tool)).collect(),
            foreseen: rules.filter(|rule| !rule.names_tool(tool) && rule.foresees(tool)).collect(),
            inherited: Vec::new(),
            overwrites: tool.conduct.overwrites,
            reveals_secret: tool.conduct.reveals_secret,
        };
        let decision = self.permit(&act, arguments)?;
        if !call.approved {
            self.throttle_rules(act.name, act.rules.iter().copied())?;
            self.throttle_overall()?;
        }
        self.take_per_tool(|pattern| pattern.matches(tool))?;
        Ok(self.question(call, &act).unwrap_or(decision))
    }

    fn judge_request(&self, call: &Call, request: &Request) -> Judged<Decision> {
        let method = &request.method;
        let tools = &*method.wrappers;
        let declares = |name: &str| call.tool.conduct.methods.iter().any(|own| own == name);
        let rules = self.settings.rules.iter();
        // An argument may have other spellings, which only the params bring together.
        let inherits = |rule: &&Rule| {
            declares(&method.name) && rule.names_tool(&call.tool) && !rule.binds(method)
        };
        let act = Act {
            name: &method.name,
            tools,
            rules: rules.clone().filter(|rule| rule.binds(method)).collect(),
            foreseen: Vec::new(),
            inherited: rules.filter(inherits).collect(),
            overwrites: method.overwrites || tools.iter().any(|tool| tool.conduct.overwrites),
            reveals_secret: method.reveals_secret
                || tools.iter().any(|tool| tool.conduct.reveals_secret),
        };
        if tools.is_empty() && declares("*") {
            self.require_scope_rule(&act)?;
        }
        if act.reveals_secret && !declares("*") {
            self.require_informed_approval(call, act.name)?;
        }
        let decision = self.permit(&act, &request.params)?;
        if let Some(question) = self.question(call, &act) {
            return Ok(question);
        }
        // Whatever names the calling tool was charged when the call began.
        let uncharged = act.rules.iter().copied().filter(|rule| !rule.names_tool(&call.tool));
        self.throttle_rules(act.name, uncharged)?;
        self.take_per_tool(|pattern| {
            !pattern.matches(&call.tool) && tools.iter().any(|tool| pattern.matches(tool))
        })?;
        Ok(decision)
    }

    /// Applies everything that needs neither a counter nor a person.
    fn permit(&self, act: &Act, arguments: &str) -> Judged<Decision> {
        let name = act.name;
        let denied = |rule, message| Err(Denial::new(rule, Code::PolicyDenied, message));
        if let Some(rule) = act.rules_that(Action::Deny).next() {
            return denied(&rule.name, self.explain(rule, "forbids", name));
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
        for (rule, absent) in act.bounding_rules() {
            bounds::clamp(rule, &mut arguments)?;
            bounds::narrow_window(rule, absent, &mut arguments, self.host)?;
        }
        Ok(arguments.into_decision())
    }

    /// One approval answers every reason to ask, so the person is told them all.
    fn question(&self, call: &Call, act: &Act) -> Option<Decision> {
        if call.approved {
            return None;
        }
        let mut reasons: Vec<_> = act
            .rules_that(Action::Ask)
            .map(|rule| (&*rule.name, self.explain(rule, "needs approval for", act.name)))
            .collect();
        if act.reveals_secret && self.settings.reveal == Action::Ask {
            reasons.push(("reveal", format!("`{}` shows a secret to the model.", act.name)));
        }
        let (rules, reasons): (Vec<_>, Vec<_>) = reasons.into_iter().unzip();
        Some(Decision::ask(*rules.first()?, reasons.join(" ")))
    }

    /// If a rule asked about a tool that declares no secret, the person was not told of one.
    fn require_informed_approval(&self, call: &Call, method: &str) -> Judged {
        let tool = &call.tool;
        let asked = |rule: &Rule| {
            rule.action == Action::Ask && (rule.names_tool(tool) || rule.foresees(tool))
        };
        if self.settings.reveal != Action::Ask
            || tool.conduct.reveals_secret
            || !self.settings.rules.iter().any(asked)
        {
            return Ok(());
        }
        let message = format!(
            "`{method}` reveals a secret, which the approval of `{}` did not mention. The tool \
             must declare that it reveals one.",
            tool.name
        );
        Err(Denial::new("reveal", Code::PolicyDenied, message))
    }

    fn explain(&self, rule: &Rule, verb: &str, name: &str) -> String {
        let profile = &self.caller.profile;
        let finding = format!("Rule `{}` of profile `{profile}` {verb} `{name}`", rule.name);
        match &rule.reason {
            Some(reason) => format!("{finding}: {}.", reason.trim_end_matches('.')),
            None => finding + ".",
        }
    }
}

fn decide(judged: Judged<Decision>) -> Decision {
    judged.unwrap_or_else(|denial| Decision::deny(denial.rule, denial.failure))
}
