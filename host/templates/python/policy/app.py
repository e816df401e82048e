"""A Creel policy. `creel build` makes the .wasm, and `python3 -m unittest` runs the test."""

from dataclasses import dataclass, field

from creel import Allow, Call, Decision, Deny, Json, Policy


@dataclass
class Settings:
    allow: list[str] = field(default_factory=list)


class Careful(Policy[Settings]):
    """Denies every destructive tool that the caller's profile does not name."""

    def before(self, call: Call, arguments: Json) -> Decision:
        if call.effect != "destructive" or call.tool in self.settings.allow:
            return Allow()
        return Deny("allow", f"`{call.tool}` is destructive, and `allow` does not list it.")


policy = Careful(Settings)
