"""One timer, alarm, reminder, delayed command or scheduled prompt."""

import json
import secrets
from dataclasses import dataclass, field

from homeassistant.auth.permissions.const import POLICY_CONTROL

from ..agent.effects import Effect, Level
from ..agent.encoding import Json
from ..agent.request import Caller, Request
from .when import When

KINDS = ("timer", "alarm", "reminder", "command", "prompt")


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

    @property
    def is_spent(self) -> bool:
        """Return whether it is kept only in case its one firing is interrupted."""
        return self.ended and not self.outcome

    @property
    def owner(self) -> str | None:
        """Return the person's id, or nothing for the household."""
        return self.origin.user_id if self.origin.personal else None

    def is_for(self, caller: Caller, *, everyone: bool = False) -> bool:
        """Return whether it is the caller's or the household's. Admins may ask for everyone's."""
        person = caller.person
        if self.native_list and not caller.may(POLICY_CONTROL, self.native_list):
            return False
        if self.owner is None:
            return True
        return person is not None and (person.id == self.owner or (everyone and person.is_admin))


def read_entry(text: str) -> Entry:
    """Read what was stored."""
    data = json.loads(text)
    data["when"] = When(**data["when"] | {"days": tuple(data["when"]["days"])})
    data["origin"] = Origin(**data["origin"])
    data["granted"] = tuple(Effect(**e | {"level": Level(e["level"])}) for e in data["granted"])
    return Entry(**data)
