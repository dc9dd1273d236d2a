"""Name every file, key and blank that a language lacks.

    python -m script.languages de fr

With no argument it checks each language that has a `replies.toml`. It needs only Python.
"""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1] / "custom_components/achai"
FORMS_OF = {"zh": "zh-Hans"}

# What is listened for differs by language, so only what English and Chinese both have is needed.
HEARD = re.compile(
    r"(agent|devices|followups|memory_words|parser|search_words|times|wildcards|\w+_sentences)\..*"
    r"|\w+\.(cue|follow_up|patterns|words|keywords)(\..*)?"
    r"|energy\.names\..*|names\.sentences\..*|replies\.names\..*"
)
OPTIONAL = re.compile(
    r"(claims|codes|gist|openers|roles|sounds)\..*|\w+\.rules\..*|agent\.yes_to\..*|energy\.money\..*"
    r"|history\.periods\..*|days\.say\.(halves\..*|midnight_hour)"
    r"|replies\.verbs\.\w+\.(?!do$|did$).*|rules\.states\..*\.(?!is$)\w+"
)
# In these files, a key of `[words]` is a set of meanings, which each language combines as it needs.
BY_MEANING = ("energy", "parser", "weather")
MISSING = ("is missing",)
FREE_BLANKS = {"is", "half"}
FIXED_LENGTH = ("days.say.weekdays", "days.say.months", "weather.days.near", "weather.days.week")


def spoken_languages(root: Path = ROOT) -> list[str]:
    """Return the codes of the folders that have replies."""
    return sorted(path.parent.name for path in root.glob("language/*/replies.toml"))


def faults(code: str, root: Path = ROOT) -> Iterator[str]:
    """Yield a line for each thing that is missing or malformed."""
    for english in sorted(root.glob("language/en/*.toml")):
        if english.stem not in ("regions", "sounds"):
            yield from _compare(root, english, root / "language" / code / english.name)
    forms = root / f"translations/{FORMS_OF.get(code, code)}.json"
    yield from _compare(root, root / "translations/en.json", forms)


def _compare(root: Path, english_path: Path, path: Path) -> Iterator[str]:
    name, topic = path.relative_to(root), english_path.stem
    try:
        own = _read(path, topic)
    except FileNotFoundError:
        yield f"{name}: the file is missing"
        return
    except ValueError as err:
        yield f"{name}: {err}"
        return
    chinese = root / "language/zh" / path.name
    shared = _read(chinese, topic) if chinese.exists() else {}
    for key, english in _read(english_path, topic).items():
        is_heard = HEARD.fullmatch(key)
        found: Iterable[str]
        if key in own:
            found = () if is_heard else _differences(key, english, own[key])
        else:
            found = () if OPTIONAL.fullmatch(key) or (is_heard and key not in shared) else MISSING
        yield from (f"{name}: {key.partition('.')[2]} {fault}" for fault in found)


def _differences(key: str, english: object, own: object) -> Iterator[str]:
    if type(own) is not type(english):
        yield f"must be a {type(english).__name__}"
    elif key in FIXED_LENGTH and isinstance(own, list) and isinstance(english, list):
        if len(own) != len(english):
            yield f"must have {len(english)} items"
    elif isinstance(own, str) and isinstance(english, str) and ".rules." not in key:
        wanted, has = _blanks(english), _blanks(own)
        if not OPTIONAL.fullmatch(key):
            yield from (f"lacks the blank {{{each}}}" for each in sorted(wanted - has))
            yield from (f"has the unknown blank {{{each}}}" for each in sorted(has - wanted))


def _blanks(text: str) -> set[str]:
    return set(re.findall(r"\{([a-z_]+)(?::\w+)?\}", text)) - FREE_BLANKS


def _read(path: Path, topic: str) -> dict[str, object]:
    """Return a file's values by their dotted keys, which start with the topic."""
    text = path.read_text("utf-8")
    tree = json.loads(text) if path.suffix == ".json" else tomllib.loads(text)
    if topic in BY_MEANING and "words" in tree:
        tree["words"] = {meaning: "" for key in tree["words"] for meaning in key.split()}
    return dict(_flat(topic, tree))


def _flat(key: str, value: Any) -> Iterator[tuple[str, object]]:
    is_word_table = key.count(".") == 2 and HEARD.fullmatch(key)
    if isinstance(value, dict) and not is_word_table:
        for name, branch in value.items():
            yield from _flat(f"{key}.{name}", branch)
    else:
        yield key, value


def main() -> int:
    found = [fault for code in sys.argv[1:] or spoken_languages() for fault in faults(code)]
    print("\n".join(found) or "Nothing is missing.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
