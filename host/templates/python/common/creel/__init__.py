"""Write Creel components in Python. Only `creel.exports` needs WebAssembly to run."""

from .contract import Capability, Effect, Failure, Json
from .pack import NoConfig, Pack
from .policy import Allow, Ask, Call, Decision, Deny, Policy, Rewrite

__all__ = [
    "Allow",
    "Ask",
    "Call",
    "Capability",
    "Decision",
    "Deny",
    "Effect",
    "Failure",
    "Json",
    "NoConfig",
    "Pack",
    "Policy",
    "Rewrite",
]
