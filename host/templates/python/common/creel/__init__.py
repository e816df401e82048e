"""Write Creel components in Python. Only `creel.exports` needs WebAssembly to run."""

from .capabilities import Caller, Database, cache, caller, directory, gateway, progress
from .content import Audio, Image
from .contract import Capability, Effect, Failure, Json
from .host import Conversation, Facts
from .pack import Labels, NoConfig, Pack
from .policy import Allow, Ask, Call, Decision, Deny, Policy, Rewrite, Speaker
from .typed import Field

__all__ = [
    "Allow",
    "Ask",
    "Audio",
    "Call",
    "Caller",
    "Capability",
    "Conversation",
    "Database",
    "Decision",
    "Deny",
    "Effect",
    "Facts",
    "Failure",
    "Field",
    "Image",
    "Json",
    "Labels",
    "NoConfig",
    "Pack",
    "Policy",
    "Rewrite",
    "Speaker",
    "cache",
    "caller",
    "directory",
    "gateway",
    "progress",
]
