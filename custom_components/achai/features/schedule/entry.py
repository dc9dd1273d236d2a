"""One timer, alarm, reminder, delayed command or scheduled prompt."""

import secrets
from dataclasses import dataclass, field, replace

from homeassistant.auth.permissions.const import POLICY_CONTROL
from homeassistant.core import HomeAssistant

from ...agent.effects import Effect, Level
from ...agent.encoding import Json
from ...agent.entities import call_with_current_ids, moves, registry_ids, renamed, with_registry_ids
from ...agent.request import Caller, Request
from ...home.risk import parts_of
from .when import When

KINDS = ("timer", "alarm", "reminder", "command", "prompt")
OBEYED = ("command", "prompt")
"""The kinds that act, where the others only ring."""


@dataclass(frozen=True, slots=True)
class Origin:
    """Who set it, and where."""

    language: str
    user_id: str | None = None
    personal: bool = False
    device_id: str | None = None
    satellite_id: str | None = None
    channel: str = ""
    conversation_id: str = ""
    agent_id: str = ""
    agent: str = ""
    """The agent's subentry, which outlasts a renaming of its entity."""
    in_group: bool = False

    @classmethod
    def of(cls, request: Request, agent: str) -> Origin:
        """Return the origin of a request."""
        caller = request.caller
        return cls(
            request.phrases.language,
            caller.user.id if caller.user else None,
            caller.person is not None,
            caller.device_id,
            caller.satellite_id,
            request.channel,
            request.conversation_id,
            request.agent_id,
            agent,
            caller.in_group,
        )


@dataclass(frozen=True, slots=True)
class Entry:
    """Something that is due later."""

    kind: str
    when: When
    origin: Origin
    label: str = ""
    """Its name, what to be reminded of, the prompt, or the command in words."""
    id: str = field(default_factory=lambda: secrets.token_hex(5))
    tool: str = ""
    arguments: Json = field(default_factory=dict)
    granted: tuple[Effect, ...] = ()
    paused: float | None = None
    """The seconds that a paused timer has left."""
    native_id: str = ""
    native_list: str = ""
    """The timer list entity that holds it, if one does."""
    ended: bool = False
    """It is over, and kept while it fires, or as a notification could not show its `outcome`."""
    outcome: str = ""
    firing: float | None = None
    """When it was due, from its claim until it has been told of."""
    outside: bool = False
    """A model wrote its label with outside text in its context."""
    held: bool = False
    """Whoever set it is disabled."""
    registered: dict[str, str] = field(default_factory=dict)
    """The registry's id of its satellite."""
    since: float = 0
    """What the clock read when it was set, or last rang."""
    retry: When | None = None
    """The time that it was due, before the clock passed that in what may have been a jump."""
    retry_before: float = 0
    """If the clock comes back to before this, it was a jump."""

    @property
    def is_spent(self) -> bool:
        """Return whether it is kept only in case its firing is interrupted, or the clock wrong."""
        return self.ended and not self.outcome

    @property
    def owner(self) -> str | None:
        """Return the person's id, or nothing for the household."""
        return self.origin.user_id if self.origin.personal else None

    def identified(self, hass: HomeAssistant) -> Entry:
        """Note which entities it means now."""
        registered = registry_ids(hass, filter(None, [self.origin.satellite_id]))
        return replace(
            self, granted=with_registry_ids(hass, self.granted, parts_of), registered=registered
        )

    def followed(self, hass: HomeAssistant) -> Entry:
        """Return it with the ids that those entities have now."""
        arguments, granted = call_with_current_ids(hass, self.arguments, self.granted, parts_of)
        satellite = renamed(self.origin.satellite_id, moves(hass, self.registered))
        origin = replace(self.origin, satellite_id=satellite)
        return replace(self, arguments=arguments, granted=granted, origin=origin)

    def is_own(self, caller: Caller) -> bool:
        """Return whether it is the caller's, and not the household's or another person's."""
        return caller.person is not None and caller.person.id == self.owner

    def is_for(self, caller: Caller, *, everyone: bool = False) -> bool:
        """Return whether it is the caller's or the household's. Admins may ask for everyone's."""
        person = caller.person
        if self.native_list and not caller.may(POLICY_CONTROL, self.native_list):
            return False
        if self.owner is None:
            return True
        return person is not None and (person.id == self.owner or (everyone and person.is_admin))


def entry_of(data: Json) -> Entry:
    """Read what was stored."""
    times = {
        key: When(**data[key] | {"days": tuple(data[key]["days"])})
        for key in ("when", "retry")
        if key == "when" or data.get(key)
    }
    granted = tuple(Effect(**e | {"level": Level(e["level"])}) for e in data["granted"])
    values: Json = data | times | {"origin": Origin(**data["origin"]), "granted": granted}
    return Entry(**values)
