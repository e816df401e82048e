"""Write Creel components in Python. Only `creel.exports` needs WebAssembly to run."""

from .contract import Capability, Effect, Failure, Json
from .host import Conversation, Facts
from .pack import Labels, NoConfig, Pack
from .policy import Allow, Ask, Call, Decision, Deny, Policy, Rewrite, Speaker

__all__ = [
    "Allow",
    "Ask",
    "Call",
    "Capability",
    "Conversation",
    "Decision",
    "Deny",
    "Effect",
    "Facts",
    "Failure",
    "Json",
    "Labels",
    "NoConfig",
    "Pack",
    "Policy",
    "Rewrite",
    "Speaker",
]
