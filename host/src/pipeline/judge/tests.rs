//! Every kind of act against every answer of a policy, with scripted policies.

use parking_lot::Mutex;

use super::*;
use crate::audit::Verdict;
use crate::contract::policy::{self, Decision, Rewrite, Subject};
use crate::contract::{Audience, Conduct, Scoping};
use crate::pipeline::act::{Denial, Kind};
use crate::pipeline::ruling::Query;
use crate::runtime::Fault;

const GIVEN: &str = r#"{"n":9}"#;
const LOWERED: &str = r#"{"n":1}"#;

#[derive(Clone, Copy, Debug)]
enum Script {
    Allow,
    Rewrite,
    Deny,
    Ask(&'static str),
    /// Asks, and lowers the argument once it is approved.
    AskAndRewrite,
    Crash,
}

struct Scripted {
    mode: Mode,
    policies: Vec<(&'static str, Script)>,
    can_record: bool,
    /// What the judgment did besides answering.
    events: Mutex<Vec<&'static str>>,
    noted: Mutex<Option<Verdict>>,
}

impl Scripted {
    fn new(scripts: &[Script]) -> Self {
        let policies = ["first", "second"].into_iter().zip(scripts.iter().copied()).collect();
        Self {
            mode: Mode::Live,
            policies,
            can_record: true,
            events: Mutex::default(),
            noted: Mutex::default(),
        }
    }

    fn take_events(&self) -> String {
        std::mem::take(&mut *self.events.lock()).join(" ")
    }
}

impl Policies for &Scripted {
    fn digest(&self) -> &str {
        ""
    }

    fn name(&self, position: usize) -> Option<&str> {
        self.policies.get(position).map(|(name, _)| *name)
    }

    async fn decide(
        &self,
        position: usize,
        query: Query<'_>,
        _: &mut Vec<Charge>,
    ) -> Result<Decision, Fault> {
        self.events.lock().extend((query.charging == Charging::Spend).then_some("spend"));
        let verdict = match (self.policies[position].1, query.call.approved) {
            (Script::Crash, _) => return Err(Fault::Stack),
            (Script::Deny, _) => policy::Verdict::Deny(Failure::new(Code::PolicyDenied, "No.")),
            (Script::Ask(reason), false) => policy::Verdict::Ask(reason.into()),
            (Script::AskAndRewrite, false) => policy::Verdict::Ask("Sure?".into()),
            (Script::Rewrite | Script::AskAndRewrite, _) => policy::Verdict::Rewrite(Rewrite {
                arguments: LOWERED.into(),
                note: "Lowered.".into(),
            }),
            (Script::Allow | Script::Ask(_), _) => policy::Verdict::Allow,
        };
        Ok(Decision { verdict, rule: None })
    }

    async fn count_attempt(&self, _: &str) -> Option<Denial> {
        self.events.lock().push("count");
        None
    }
}

impl JudgeContext for Scripted {
    fn mode(&self) -> Mode {
        self.mode
    }

    fn policies(&self) -> impl Policies {
        self
    }

    async fn shadow(&self, _: &Act<'_>, _: &Ruling) {
        self.events.lock().push("shadow");
    }

    async fn note(&self, _: &Act<'_>, ruling: &Ruling) {
        *self.noted.lock() = Some(ruling.verdict());
    }

    async fn record_intent(&self) -> Result<(), Failure> {
        self.events.lock().push("intent");
        self.can_record.then_some(()).ok_or(Failure::new(Code::AuditUnavailable, "Full."))
    }

    async fn refund(&self, _: &[Charge]) {
        self.events.lock().push("refund");
    }
}

fn act<'a>(kind: Kind) -> Act<'a> {
    let conduct = Conduct {
        effect: Effect::Write,
        audience: Audience::Everyone,
        scoping: Scoping::Free,
        overwrites: false,
        reveals_secret: false,
        methods: Vec::new(),
    };
    let tool = Subject { name: "tool".into(), component: "pack".into(), conduct };
    Act::new(kind, Call { id: "1".into(), tool, approved: false }, GIVEN.to_owned())
}

/// The code of a denial, `waits`, or what is permitted.
async fn outcome(context: &Scripted, act: Act<'_>) -> String {
    let permitted = match judge(context, act).await {
        Ok(permit) => permit.redeem(),
        Err(Refusal::Asked(_)) => return "waits".into(),
        Err(Refusal::Denied(failure)) => return failure.code.name().into(),
    };
    let arguments = if *permitted.arguments == LOWERED { "lowered" } else { "runs" };
    [arguments, if permitted.questions.is_empty() { "" } else { "?" }].concat()
}

#[tokio::test]
async fn each_kind_of_act_meets_each_verdict_as_its_row_says() {
    const DENIED: &str = "POLICY_DENIED";
    const DOWN: &str = "POLICY_UNAVAILABLE";
    let scripts = [
        Script::Allow,
        Script::Rewrite,
        Script::Ask("Sure?"),
        Script::AskAndRewrite,
        Script::Deny,
        Script::Crash,
    ];
    // What becomes of it under each script, what it always does, and what it does if permitted.
    #[rustfmt::skip]
    let table = [
        (Kind::Tool,       ["runs", "lowered", "waits", "waits",    DENIED, DOWN], "spend shadow", "intent"),
        (Kind::AgentTool,  ["runs", "lowered", "runs?", "lowered?", DENIED, DOWN], "spend shadow", ""),
        (Kind::Request,    ["runs", "lowered", "waits", "waits",    DENIED, DOWN], "spend shadow", ""),
        (Kind::Page,       ["runs", "lowered", "runs",  "lowered",  DENIED, DOWN], "count",        ""),
        (Kind::MemoryHook, ["runs", "lowered", DENIED,  DENIED,     DENIED, DOWN], "",             "intent"),
        (Kind::SelfTest,   ["runs", "lowered", "runs",  "lowered",  DENIED, DOWN], "",             "intent"),
        (Kind::Skill,      ["runs", "lowered", DENIED,  DENIED,     DENIED, DOWN], "",             ""),
    ];
    for (kind, outcomes, always, if_permitted) in table {
        for (script, expected) in scripts.into_iter().zip(outcomes) {
            let live = Scripted::new(&[script]);
            assert_eq!(outcome(&live, act(kind)).await, expected, "{kind:?} {script:?}");
            let last =
                if ["waits", DENIED, DOWN].contains(&expected) { "refund" } else { if_permitted };
            assert_eq!(
                live.take_events(),
                format!("{always} {last}").trim(),
                "{kind:?} {script:?}"
            );

            let dry = Scripted { mode: Mode::DryRun, ..Scripted::new(&[script]) };
            outcome(&dry, act(kind)).await;
            assert_eq!(*dry.noted.lock(), *live.noted.lock(), "{kind:?} {script:?}");
            assert!(dry.events.lock().iter().all(|it| ["count", "refund"].contains(it)));

            let objection = Some((Failure::new(Code::ToolNotAllowed, "No."), "host".into()));
            assert_eq!(outcome(&live, Act { objection, ..act(kind) }).await, "TOOL_NOT_ALLOWED");
        }
    }
}

#[tokio::test]
async fn nothing_changes_anything_without_its_intent_or_past_a_question_that_cannot_be_asked() {
    let full = Scripted { can_record: false, ..Scripted::new(&[Script::Allow]) };
    assert_eq!(outcome(&full, act(Kind::Tool)).await, "AUDIT_UNAVAILABLE");
    assert_eq!(full.take_events(), "spend shadow intent refund");
    for kind in [Kind::AgentTool, Kind::Request] {
        let act = Act { cannot_ask: Some("Too late."), ..act(kind) };
        assert_eq!(outcome(&Scripted::new(&[Script::Ask("Sure?")]), act).await, "POLICY_DENIED");
    }
}

#[tokio::test]
async fn an_approval_answers_only_the_questions_that_were_shown_and_keeps_the_rewrite() {
    let digests = async |scripts: &[Script], answered: &[String]| match judge(
        &Scripted::new(scripts),
        Act { answered, ..act(Kind::Tool) },
    )
    .await
    {
        Err(Refusal::Asked(questions)) => Vec::from_iter(questions.into_iter().map(|it| it.digest)),
        _ => Vec::new(),
    };
    let both = [Script::AskAndRewrite, Script::Ask("Sure?")];
    let all = digests(&both, &[]).await;
    assert_eq!(all.len(), 2);
    assert_eq!(digests(&both, &all[..1]).await, all[1..]);
    assert_eq!(digests(&[Script::Ask("Other words?")], &all).await.len(), 1);

    let context = Scripted::new(&[Script::AskAndRewrite, Script::Allow]);
    let permit = judge(&context, Act { answered: &all, ..act(Kind::Tool) }).await.ok().unwrap();
    let Permitted { arguments, answered_policies, .. } = permit.redeem();
    assert_eq!((&**arguments, &*answered_policies), (LOWERED, &["first".to_owned()][..]));
    assert_eq!(context.take_events(), "spend spend shadow intent");
}

#[tokio::test]
async fn a_later_denial_beats_an_earlier_question() {
    let context = Scripted::new(&[Script::Ask("Sure?"), Script::Deny]);
    assert_eq!(outcome(&context, act(Kind::Tool)).await, "POLICY_DENIED");
}
