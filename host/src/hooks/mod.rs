//! The events of an agent's turn, which MCP does not carry: before the prompt, around each tool
//! call and after the turn. An adapter for each agent turns them into the pipeline's questions.

pub mod claude_code;
pub mod openclaw;
