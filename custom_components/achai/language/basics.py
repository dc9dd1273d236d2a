"""What Achai can say in a language that has no replies of its own: enough to ask and to report.

It comes from `basics.toml` and from Home Assistant's translations. All of this reads files.
"""

import json
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_VERBS = ("unlock", "lock", "open", "close", "turn_on", "turn_off", "disarm", "run")
_STATES = ("on", "off", "open", "closed", "locked", "unlocked")
# Where Home Assistant has a verb, as the action of a device.
_ACTIONS = {
    "press": ("button", "press"),
    "stop": ("cover", "stop"),
    "dock": ("vacuum", "dock"),
}
# The state that a verb leads to, and the one on the way.
_OUTCOMES = {
    "turn_on": ("on", ""),
    "turn_off": ("off", ""),
    "open": ("open", "opening"),
    "close": ("closed", "closing"),
    "lock": ("locked", "locking"),
    "unlock": ("unlocked", "unlocking"),
    "disarm": ("disarmed", "disarming"),
    "pause": ("paused", ""),
    "resume": ("playing", ""),
}
_WITH_STATES = (
    "light cover lock media_player vacuum lawn_mower alarm_control_panel climate person weather"
)
_NOTHING_DONE = """
expired early unsure stale_approval overruled admin_expired read_only bad_value none_found
no_rights"""


@cache
def _rows() -> dict[str, dict[str, str]]:
    rows = tomllib.loads(Path(__file__).with_name("basics.toml").read_text("utf-8"))
    return rows | {code: row for row in rows.values() for code in row.get("also", "").split()}


def basic_dialect(code: str, subtags: list[str]) -> str | None:
    """Return the tag that serves a language here, such as `sr-Latn`, `pt-BR` or `pl`."""
    if code not in _rows():
        return None
    asked = [f"{code}-{subtag}" for subtag in subtags]
    return next((tag for tag in ("sr-Latn", "pt-BR") if tag.lower() in asked), code)


def _row(dialect: str) -> dict[str, str]:
    return _rows().get(dialect) or _rows()[dialect.partition("-")[0]]


def _items(text: str, separator: str = "|") -> list[str]:
    return [item.strip() for item in text.split(separator) if item.strip()]


def basic_answers(dialect: str) -> dict[str, list[str]]:
    """Return the words for yes and no."""
    return {key: _items(_row(dialect)[key], ",") for key in ("yes", "no")}


def from_home_assistant(dialect: str, domain: str, *path: str) -> Iterator[Any]:
    """Yield a part of an integration's translations: the region's, and then the language's."""
    spec = find_spec("homeassistant")
    if not (spec and spec.origin):
        return
    folder = Path(spec.origin).parent / "components" / domain / "translations"
    for tag in dict.fromkeys((dialect, dialect.partition("-")[0])):
        try:
            found = json.loads((folder / f"{tag}.json").read_bytes())
            for key in path:
                found = found[key]
        except OSError, ValueError, KeyError:
            continue
        yield found


def states_in(dialect: str) -> dict[str, str]:
    """Return Home Assistant's names of states."""
    names: dict[str, str] = {}
    for domain in _WITH_STATES.split():
        for found in from_home_assistant(dialect, domain, "entity_component", "_", "state"):
            names = found | names
    return {state: name if name.isupper() else name.lower() for state, name in names.items()}


def basic_replies(dialect: str) -> dict[str, Any]:
    """Return a part of a `replies.toml`. Names stand as labels, so that no word must agree."""
    row, answers = _row(dialect), basic_answers(dialect)
    ask, done, failed, unsure, cancelled, admin = _items(row["say"])
    stop = row.get("stop", ".")
    states = states_in(dialect) | dict(zip(_STATES, _items(row.get("states", "")), strict=False))
    doing = {
        verb: text.replace("{}", "{names}")
        for verb, text in zip(_VERBS, _items(row["do"]), strict=True)
    }
    for verb, (domain, action) in _ACTIONS.items():
        for text in from_home_assistant(
            dialect, domain, "device_automation", "action_type", action
        ):
            doing.setdefault(verb, text.replace("{entity_name}", "{names}"))
    doing |= dict.fromkeys(("start", "activate"), doing["run"])
    doing |= dict.fromkeys(("set", "volume"), "{names}: {value}")
    doing["run_with"] = doing["run"] + " ({value})"
    verbs = {verb: {"do": text, "did": f"{done}: {{names}}{stop}"} for verb, text in doing.items()}
    for verb in ("set", "volume"):
        verbs[verb]["did"] = f"{doing[verb]}{stop}"
    for verb, outcomes in _OUTCOMES.items():
        for form, state in zip(("did", "doing"), outcomes, strict=True):
            if state in states:
                verbs.setdefault(verb, {})[form] = f"{{names}}: {states[state]}{stop}"
    return {
        "joints": dict.fromkeys(("and", "then"), ", ") | {"or": " / "},
        "names": {"common": "{name}"},
        "say": dict.fromkeys(_NOTHING_DONE.split(), failed + stop)
        | dict.fromkeys(("declined", "admin_denied"), cancelled + stop)
        | dict.fromkeys(("cannot", "not_found", "not_permitted"), f"{failed}: {{name}}{stop}")
        | {
            "confirm": ask.replace("{}", "{what}"),
            "button_yes": answers["yes"][0].capitalize(),
            "button_no": answers["no"][0].capitalize(),
            "needs_admin": f"{admin}: {{what}}{stop}",
            "only_admin": admin + stop,
            "which": "{options}?",
            "which_of": "{options}?",
            "done": done + stop,
        },
        "failure": {"cancelled": cancelled + stop, "call_failed": failed + stop},
        "observed": {
            form: f"{word}: {{names}}{stop}"
            for word, forms in (
                (failed, "failed unavailable"),
                (unsure, "changing unchanged unknown"),
            )
            for form in forms.split()
        },
        "verbs": verbs,
        "answer": {"state": f"{{names}}: {{state}}{stop}", "value": f"{{name}}: {{value}}{stop}"},
        "counts": {"other": "{count} ×"},
        "states": states,
    }
