//! The pages of the manual that have Rust in them, as documentation tests.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/capabilities.md")]
mod capabilities {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/mcp.md")]
mod mcp {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial-tool.md")]
mod tutorial_tool {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-packs.md")]
mod writing_packs {}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-policies.md")]
mod writing_policies {}
