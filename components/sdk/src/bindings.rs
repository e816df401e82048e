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
    ($module:ident, $macro:literal, $world:literal, $types:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "../../wit",
                inline: $world,
                pub_export_macro: true,
                export_macro_name: $macro,
                additional_derives: [PartialEq],
                with: { $types: crate::bindings::creel::plugin::types },
            });
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/roles.rs"));
