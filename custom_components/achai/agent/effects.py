"""What a call would do, and what was seen of it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from .encoding import Json


class Level(StrEnum):
    """What it takes to run a call, from the least to the most."""

    READ = "read"
    """Changes nothing. It runs beside other reads and leaves no receipt."""
    ALLOW = "allow"
    CONFIRM = "confirm"
    """The same caller says yes, in that chat."""
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        """Return a number to compare levels by."""
        return list(Level).index(self)


class Observed(StrEnum):
    """What became of an effect."""

    CHANGED = "changed"
    CHANGING = "changing"
    ALREADY = "already"
    """It was as wanted before."""
    UNCHANGED = "unchanged"
    """The device took the command, but reported no change in time."""
    SENT = "sent"
    """There is no state that could show it."""
    UNAVAILABLE = "unavailable"
    FAILED = "failed"
    UNKNOWN = "unknown"

    @property
    def worked(self) -> bool:
        """Return whether all is as wanted, as far as can be seen."""
        return self in (Observed.CHANGED, Observed.CHANGING, Observed.ALREADY, Observed.SENT)


@dataclass(frozen=True, slots=True)
class Effect:
    """One concrete thing that a call does to one target."""

    target: str
    """An entity id, or the tool's name where there is no entity."""
    name: str
    action: str
    data: Json = field(default_factory=dict)
    level: Level = Level.ALLOW
    verb: str = "run"
    """How to say it: a key of `[verbs]` in `replies.toml`, which may use `value`."""
    value: str = ""
    observed: Observed | None = None
    before: Json | None = field(default=None, compare=False, repr=False)
    """For undo: the settings of the target and of its members, by entity id."""
    after: Json | None = field(default=None, compare=False, repr=False)
    """What those settings had become when the call ended."""
    reach: str = field(default="", compare=False, repr=False)
    """If it needs an approval: a digest of all that it reaches, such as a script's steps."""
    undo: Json | None = field(default=None, compare=False, repr=False)
    """The `tool` and `arguments` of the call that undoes it. See `undone_by`."""
    registered: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Once it is stored: the registry id of each of its entities, to follow renames."""

    def undone_by(self, tool: str, **arguments: object) -> Effect:
        """Return the effect, for a result, with the call that "undo that" is to make.

        That call passes the gate as any other does, and anybody can make it, so its tool checks
        the caller's reach. It checks as it runs that nothing has changed since, and says in
        `speech` what it did or why not. The arguments are stored: give ids, never text.
        """
        observed = self.observed or Observed.CHANGED
        return replace(self, observed=observed, undo={"tool": tool, "arguments": arguments})

    def same_as(self, other: Effect) -> bool:
        """Return whether both do the same to the same target."""
        if self.reach and other.reach and self.reach != other.reach:
            return False
        return (self.target, self.action, self.data) == (other.target, other.action, other.data)


def same_effects(these: tuple[Effect, ...], those: tuple[Effect, ...]) -> bool:
    """Return whether both lists do the same, in the same order."""
    return len(these) == len(those) and all(map(Effect.same_as, these, those, strict=True))


def reach_of(deeds: Iterable[tuple[str | None, str]]) -> str:
    """Return the digest of what is done to each entity that an effect reaches."""
    lines = "\n".join(sorted(f"{entity_id} {deed}" for entity_id, deed in deeds))
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()[:16]


def devices_of(effects: Iterable[Effect]) -> set[str]:
    """Return the entities whose state these effects set now, with the members of groups."""
    now = (effect for effect in effects if not effect.action.startswith("time__"))
    found = {id_ for effect in now for id_ in (effect.target, *(effect.before or ()))}
    # What is added to these does not replace what was added before.
    return {id_ for id_ in found if "." in id_ and not id_.startswith(("todo.", "calendar."))}
