"""What a clause asks for, apart from which devices."""

from dataclasses import dataclass, replace

from . import UnreadError
from .clauses import GLUE, NOUNS, TARGETS, Clause
from .lattice import Reading

_OWN_TAGS = (
    *("do", "done", "act", "way", "setting", "measure", "floor"),
    *("number", "unit", "level", "amount", "colour", "mode", "to", "at", "by"),
)
# Two actions that are said together and mean one: "shut off", "stop cleaning".
_PAIRS = {
    frozenset(pair.split()): act
    for act, pairs in {
        "on": "on toggle, on start, on open",
        "off": "off toggle, off close",
        "open": "open start",
        "clean": "clean start, clean on, clean resume",
        "mow": "mow start",
        "water": "water start",
        "dock": "dock stop",
        "play": "play start",
        "resume": "play resume",
        "pause": "play pause, clean pause, mow pause",
        "stop": "play stop, clean stop, mow stop, water stop, clean off",
        "next": "next play",
        "previous": "previous play",
    }.items()
    for pair in pairs.split(",")
}
_SETTING_OF_UNIT = {
    "degree": "temperature",
    "°C": "temperature",
    "°F": "temperature",
    "kelvin": "kelvin",
    "notch": "speed",
}
_STARTS = ("", "on", "open", "start")


@dataclass(frozen=True, slots=True)
class Wish:
    """Each field is the value of the tag of that name."""

    act: str = ""
    about: frozenset[str] = frozenset()
    """Every action that was said, as "stop cleaning" is about vacuums."""
    powers: bool = False
    way: int = 0
    height: bool = False
    setting: str = ""
    number: float | None = None
    """A value to set, or with `way`, a step."""
    unit: str = ""
    level: str = ""
    amount: str = ""
    colour: str = ""
    mode: str = ""

    @property
    def sets(self) -> bool:
        """Return whether it gives a value or a direction."""
        return bool(self.way or self.number is not None or self.level or self.colour or self.mode)


def wish_of(clause: Clause, *, requested: bool) -> Wish:
    """Read a clause's own words. Any that contradict each other, or are left over, refuse it."""
    pieces = clause.pieces
    if clause.has("what") or not all(piece.has(*_OWN_TAGS, *TARGETS, *GLUE) for piece in pieces):
        raise UnreadError
    acts = frozenset(piece.tags["act"] for piece in pieces if piece.has("act"))
    act = _PAIRS.get(acts, "") if len(acts) > 1 else next(iter(acts), "")
    colour, mode, unit = (_one(pieces, tag) for tag in ("colour", "mode", "unit"))
    wish = Wish(
        act=act,
        about=acts,
        powers=clause.has("powers"),
        way={"up": 1, "down": -1, "": 0}[_one(pieces, "way")],
        height=clause.has("height"),
        setting=_setting(pieces, unit),
        unit=unit,
        level=_one(pieces, "level"),
        amount=_one(pieces, "amount"),
        colour=colour.replace("_", " "),
        mode=mode,
    )
    if (acts and not act) or (clause.has("floor") and "clean" not in acts):
        raise UnreadError
    _check_order(clause, requested=requested)
    wish = _with_number(wish, pieces)
    is_down = wish.way < 0 and not (wish.height or wish.setting or wish.amount)
    if act == "close" and is_down and not clause.has("adjective"):  # "Shut it down."
        wish = replace(wish, act="off", way=0)
    return _settled(wish)


def _one(pieces: Reading, tag: str) -> str:
    if len(values := {piece.tags[tag] for piece in pieces if piece.has(tag)}) > 1:
        raise UnreadError
    return values.pop() if values else ""


def _setting(pieces: Reading, unit: str) -> str:
    settings = {piece.tags["setting"] for piece in pieces if piece.has("setting")}
    if any(piece.has("mode") for piece in pieces):
        settings.discard("mode")
    if any(piece.has("colour") for piece in pieces):
        settings.discard("colour")
    if unit in _SETTING_OF_UNIT:
        settings.add(_SETTING_OF_UNIT[unit])
    if len(settings) > 1:
        raise UnreadError
    return settings.pop() if settings else ""


def _check_order(clause: Clause, *, requested: bool) -> None:
    pieces = clause.pieces
    verbs = [at for at, piece in enumerate(pieces) if piece.has("do", "act", "way")]
    firm = [at for at in verbs if not pieces[at].has("adjective", "particle")]
    for at, piece in enumerate(pieces):
        before, after = pieces[:at], pieces[at + 1 :]
        if piece.has("after") and not (verbs and verbs[0] < at):  # "一点开灯" is a time.
            raise UnreadError
        if piece.has("to", "at", "by") and not (after and (before or not after[0].has("act"))):
            raise UnreadError
        if piece.has("of") and before and before[-1].has("act"):  # "关上" is one word.
            raise UnreadError
        is_share = piece.tags.get("level") == "half" or piece.tags.get("unit") == "percent"
        if is_share and after and after[0].has("of", "the", *NOUNS):  # "Half of the lights."
            raise UnreadError
        if piece.has("particle") and not any(p.has(*TARGETS) for p in before[-1:]):
            raise UnreadError
        # "The lights on the porch" has no verb.
        is_on = piece.tags.get("act") == "on" and len(verbs) == 1
        if is_on and before and before[-1].has(*TARGETS) and after and after[0].has("the", "place"):
            raise UnreadError
    if firm or (verbs and (requested or clause.has("amount", "number", "particle"))):
        return
    # With no verb, only "fan to half speed" is a command: "red light" and "客厅灯暗" are not.
    first = next(piece for piece in pieces if not piece.has("the"))
    if verbs or not first.has(*NOUNS, "place", "all", "setting"):
        raise UnreadError
    if not clause.has(*NOUNS, "to") and _setting(pieces, _one(pieces, "unit")) == "temperature":
        raise UnreadError  # "卧室温度30度" is a reading.


def _with_number(wish: Wish, pieces: Reading) -> Wish:
    """Tell a value from a step, and both from a time: "at 7" and "by 7" are neither."""
    spots = [at for at, piece in enumerate(pieces) if piece.has("number")]
    units = [at for at, piece in enumerate(pieces) if piece.has("unit")]
    if not spots:
        if units or any(piece.has("by") for piece in pieces):
            raise UnreadError
        return wish
    at = spots[0]
    if len(spots) > 1 or len(units) > 1 or wish.amount:
        raise UnreadError
    if units and units[0] != (at - 1 if pieces[units[0]].has("before") else at + 1):
        raise UnreadError
    start = min([at, *units])
    joint = pieces[start - 1].tags.keys() if start else set[str]()
    number, level = float(pieces[at].tags["number"]), wish.level
    if level == "half" and wish.unit == "degree" and pieces[-1].has("level"):  # "26度半"
        number, level = number + 0.5, ""
    if level or ("by" in joint and not wish.way):
        raise UnreadError
    if not units and joint.isdisjoint(("to", "by", "setting", "measure")):
        raise UnreadError
    is_step = wish.way and joint.isdisjoint(("to", "at"))
    # "Dim the lights 30%" may mean to it or by it.
    if is_step and "by" not in joint and wish.setting == "brightness" and "way" not in joint:
        raise UnreadError
    return replace(wish, number=number, level=level, way=wish.way if is_step else 0)


def _settled(wish: Wish) -> Wish:
    """Bring the ways of saying one thing to one form."""
    if wish.level == "end":
        level = {1: "max", -1: "min", 0: ""}[wish.way]
        wish = replace(wish, level=level, way=0)
    elif wish.level and wish.way:
        if (wish.level, wish.way) in (("max", -1), ("min", 1), ("high", -1), ("low", 1)):
            raise UnreadError
        wish = replace(wish, way=0)
    if wish.act in ("open", "close") and (wish.amount or wish.level == "half") and not wish.way:
        way = 0 if wish.level else 1 if wish.act == "open" else -1
        is_position = bool(way) or wish.act == "close"
        return replace(wish, act="", way=way, setting=wish.setting or "position" * is_position)
    turns_mode_off = wish.mode and not replace(wish, mode="").sets
    if wish.sets and wish.act not in _STARTS and not (turns_mode_off and wish.act in _STOPS):
        raise UnreadError
    if (wish.act and wish.way) or (wish.amount and not wish.way):
        raise UnreadError
    if wish.setting and not wish.sets and (wish.act, wish.setting) != ("on", "brightness"):
        raise UnreadError
    return wish


_STOPS = ("off", "close", "stop")
