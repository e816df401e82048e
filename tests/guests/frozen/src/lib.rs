//! A component as a third party built it for `creel:plugin@0.1.0`: it imports every function of
//! that version, and is a pack and a policy. If a host cannot run it, the host has broken the
//! contract, so `wit-0.1.0` does not change once that version is released.
#![cfg(target_family = "wasm")]
#![allow(missing_docs)]

use creel::plugin::types::*;
use creel::plugin::{context, counters, elicitation, gateway, gateway_admin, grants, sql};
use exports::creel::plugin::policy::{self, Call, Decision, Verdict};
use exports::creel::plugin::{component, tools};

wit_bindgen::generate!({
    path: "wit-0.1.0",
    inline: "
        package test:frozen;
        world frozen {
            include creel:plugin/tools-role@0.1.0;
            include creel:plugin/policy-role@0.1.0;
        }
    ",
    generate_all,
});

/// The linker drops an import that nothing refers to.
macro_rules! keep {
    ($($interface:ident: $($function:ident)*;)*) => {
        $($(std::hint::black_box($interface::$function as *const ());)*)*
    };
}

const ALLOW: Decision = Decision { verdict: Verdict::Allow, rule: None };

struct Frozen;

impl component::Guest for Frozen {
    fn describe() -> component::Description {
        keep! {
            context: current_caller progress log;
            counters: take throttle;
            elicitation: ask;
            gateway: request events status;
            gateway_admin: instances save select_default clear repair_device;
            grants: check_http check_dir check_env;
            sql: query execute execute_many begin commit rollback;
        }
        component::Description { name: "frozen".into(), version: "1".into(), capabilities: vec![] }
    }

    fn configure(_: String) -> Result<(), ConfigError> {
        Ok(())
    }
}

impl tools::Guest for Frozen {
    fn list_tools() -> Vec<tools::Tool> {
        vec![tools::Tool {
            name: "whoami".into(),
            description: "Names the caller's profile.".into(),
            input_schema: r#"{"type":"object"}"#.into(),
            output_schema: None,
            conduct: Conduct {
                effect: Effect::Read,
                audience: Audience::Everyone,
                scoping: Scoping::Free,
                overwrites: false,
                reveals_secret: false,
                methods: vec![],
            },
            deadline_ms: None,
        }]
    }

    fn call_tool(_: String, _: String) -> Result<Output, Failure> {
        let profile = context::current_caller().profile;
        Ok(Output { content: vec![Content::Text(profile)], structured: None })
    }
}

impl policy::Guest for Frozen {
    fn load(_: String) -> Result<(), ConfigError> {
        Ok(())
    }

    fn before(_: Call, arguments: String) -> Decision {
        let (code, message) = (Code::PolicyDenied, "It takes no arguments.".into());
        let verdict = Verdict::Deny(Failure { code, message, retry: Retry::Never });
        if arguments == "{}" { ALLOW } else { Decision { verdict, rule: None } }
    }

    fn before_request(_: Call, _: policy::Request) -> Decision {
        ALLOW
    }

    fn refused(_: String) -> Decision {
        ALLOW
    }

    fn after(_: Call, _: policy::Outcome, _: Output) -> Result<Option<policy::Revision>, Failure> {
        Ok(None)
    }

    fn redact(_: String) -> Option<policy::Redaction> {
        None
    }

    fn boundary(_: Vec<String>) -> String {
        String::new()
    }
}

export!(Frozen);
