//! Code generated from the WIT. Each role has a world of its own, so that a component exports
//! only the roles that it holds.
#![allow(missing_docs, clippy::undocumented_unsafe_blocks)]

wit_bindgen::generate!({
    path: "../../wit",
    world: "imports",
    additional_derives: [PartialEq],
    generate_unused_types: true,
});

macro_rules! role {
    ($module:ident, $macro:literal, $world:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "../../wit",
                inline: $world,
                pub_export_macro: true,
                export_macro_name: $macro,
                additional_derives: [PartialEq],
                with: { "creel:plugin/types@0.1.0": crate::bindings::creel::plugin::types },
            });
        }
    };
}

role!(
    component,
    "export_component",
    "package creel:sdk; world with-component { export creel:plugin/component@0.1.0; }"
);
role!(
    tools,
    "export_tools",
    "package creel:sdk; world with-tools { export creel:plugin/tools@0.1.0; }"
);
role!(
    policy,
    "export_policy",
    "package creel:sdk; world with-policy { export creel:plugin/policy@0.1.0; }"
);
role!(
    memory_hooks,
    "export_memory_hooks",
    "package creel:sdk; world with-memory-hooks { export creel:plugin/memory-hooks@0.1.0; }"
);
role!(
    prompts,
    "export_prompts",
    "package creel:sdk; world with-prompts { export creel:plugin/prompts@0.1.0; }"
);
role!(
    resources,
    "export_resources",
    "package creel:sdk; world with-resources { export creel:plugin/resources@0.1.0; }"
);
role!(
    completion,
    "export_completion",
    "package creel:sdk; world with-completion { export creel:plugin/completion@0.1.0; }"
);
role!(
    skills,
    "export_skills",
    "package creel:sdk; world with-skills { export creel:plugin/skills@0.1.0; }"
);
role!(
    subscriber,
    "export_subscriber",
    "package creel:sdk; world with-subscriber { export creel:plugin/subscriber@0.1.0; }"
);
