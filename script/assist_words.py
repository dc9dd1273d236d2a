"""Collect Home Assistant's words for doors, gates, locks and harmless things.

Run `.venv/bin/python script/assist_words.py` after updating Home Assistant, and read the diff: a
word that is ordinary in another language belongs under `plain` or `doubtful` in the opener words
(language/<code>/openers.toml or language/other_openers.toml).
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import home_assistant_intents
import homeassistant
from hassil import parse_sentence
from hassil.errors import HassilError
from hassil.sample import sample_sentence

TARGET = Path(__file__).parents[1] / "custom_components/achai/language/assist_words.json"
COMPONENTS = Path(homeassistant.__file__).parent / "components"
COVERS = {"door": "door", "gate": "gate", "garage": "gate", "shutter": "shutter"}
COVERS |= dict.fromkeys(("awning", "blind", "curtain", "window"), "harmless")
TRANSLATED = {
    "cover": COVERS | {"garage": "garage"},
    "lock": {"_": "door"},
    "binary_sensor": {"door": "door", "garage_door": "gate", "light": "harmless"},
    "valve": {"gas": "opener"},
    "event": {"doorbell": "bell", "motion": "harmless"},
    "switch": {"outlet": "plug"},
    "camera": {"_": "carrier"},
    "button": {"restart": "harmless"},
    **{domain: {"_": "harmless"} for domain in ("light", "fan", "siren", "humidifier")},
}


def from_intents() -> Iterator[tuple[str, str, str]]:
    for language in home_assistant_intents.get_languages():
        data = home_assistant_intents.get_intents(language)
        rules = {name: parse_sentence(r) for name, r in data.get("expansion_rules", {}).items()}
        for slot in data.get("lists", {}).values():
            for value in slot.get("values", ()):
                if isinstance(value, dict) and (kind := COVERS.get(str(value.get("out")))):
                    try:
                        words = list(sample_sentence(parse_sentence(value["in"]), None, rules))
                    except HassilError as err:
                        print(f"Skipped {language} {value['in']}: {err}")
                        continue
                    yield from ((language, kind, word) for word in words)


def from_translations() -> Iterator[tuple[str, str, str]]:
    for domain, kinds in TRANSLATED.items():
        for file in (COMPONENTS / domain / "translations").glob("*.json"):
            names = json.loads(file.read_text()).get("entity_component", {})
            for key, kind in kinds.items():
                if word := names.get(key, {}).get("name"):
                    yield file.stem, kind, word


def main() -> None:
    found = defaultdict(lambda: defaultdict(set))
    for language, kind, word in (*from_intents(), *from_translations()):
        # Phrases hold articles and question words, and their nouns also come alone.
        if len(word.split()) == 1 and not set(word) & set("'’-/()"):
            found[language.partition("-")[0]][kind].add(word.strip().lower())
    source = (
        f"Taken by script/assist_words.py from home-assistant-intents "
        f"{version('home-assistant-intents')} and the translations of Home Assistant "
        f"{version('homeassistant')}, both written by Home Assistant's contributors."
    )
    languages = {
        language: {kind: " ".join(sorted(words)) for kind, words in kinds.items()}
        for language, kinds in found.items()
    }
    content = {"credit": source, "license": "Apache-2.0", "languages": languages}
    TARGET.write_text(json.dumps(content, ensure_ascii=False, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
