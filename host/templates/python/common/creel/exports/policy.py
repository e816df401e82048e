"""The exports of the world `python-policy`. To change results, fill in `after` and `redact`."""

import json
from types import ModuleType
from typing import Any, cast

from wit_world import exports
from wit_world.exports import component, listener
from wit_world.exports import policy as wit
from wit_world.imports import creel_plugin_types as types

from .. import policy as sdk
from ..contract import Effect, Json
from ..pack import NoConfig
from ..policy import Allow, Ask, Call, Decision, Deny, Rewrite, Speaker
from ..typed import read_parameters
from .component import Credentials, as_request, describe, hand_over, start
from .host import Conversation, Facts

__all__ = ["Component", "Credentials", "Listener", "Policy"]

policy: sdk.Policy[Any] = sdk.Policy(NoConfig)


def _take(app: ModuleType, config: Json) -> None:
    global policy
    found = next((it for it in vars(app).values() if isinstance(it, sdk.Policy)), None)
    if not found:
        raise TypeError("It makes no `Policy` as it is imported.")
    for capability in found.capabilities:
        as_request(capability)
    policy = found
    policy.facts, policy.conversation = Facts(), Conversation()
    read_parameters(NoConfig, config)


class Component(exports.Component):
    def describe(self) -> component.Description:
        return describe(policy.capabilities)

    def configure(self, config: str) -> None:
        start(config, _take)


class Listener(exports.Listener):
    def prompted(self, text: str, speaker: listener.Speaker) -> None:
        policy.prompted(text, cast(Speaker, speaker.name.lower()))


class Policy(exports.Policy):
    def load(self, settings: str) -> None:
        hand_over(settings, policy.load)

    def before(self, call: wit.Call, arguments: str) -> wit.Decision:
        return _decision(policy.before(_call(call), json.loads(arguments)))

    def before_request(self, call: wit.Call, request: wit.Request) -> wit.Decision:
        params = json.loads(request.params)
        return _decision(policy.before_request(_call(call), request.method.name, params))

    def refused(self, tool: str) -> wit.Decision:
        return _decision(Allow())

    def after(
        self, call: wit.Call, outcome: wit.Outcome, output: types.Output
    ) -> wit.Revision | None:
        texts = [block.value for block in output.content if isinstance(block, types.Content_Text)]
        policy.after(_call(call), texts)
        return None

    def redact(self, text: str) -> wit.Redaction | None:
        return None

    def boundary(self, tools: list[str]) -> str:
        return policy.boundary(tools)


def _call(call: wit.Call) -> Call:
    effect = cast(Effect, call.tool.conduct.effect.name.lower())
    return Call(call.tool.name, effect, call.tool.component, call.approved)


def _decision(decision: Decision) -> wit.Decision:
    match decision:
        case Allow():
            return wit.Decision(wit.Verdict_Allow(), None)
        case Deny(rule, message):
            failure = types.Failure(types.Code.POLICY_DENIED, message, types.Retry.NEVER)
            return wit.Decision(wit.Verdict_Deny(failure), rule)
        case Ask(rule, reason):
            return wit.Decision(wit.Verdict_Ask(reason), rule)
        case Rewrite(rule, arguments, note):
            return wit.Decision(wit.Verdict_Rewrite(wit.Rewrite(json.dumps(arguments), note)), rule)
    raise TypeError(f"{decision!r} is not a decision.")
