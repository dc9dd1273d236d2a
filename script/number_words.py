"""Write the number words of each language that has a `codes.toml`, as the Unicode CLDR spells them.

Run `.venv/bin/python -m script.number_words` after adding such a file. Spelling them takes too long
to do at each start.
"""

import json
import re
from importlib.metadata import version
from pathlib import Path

from unicode_rbnf import RbnfEngine

from custom_components.achai.agent.code_words import IS_UNSPACED
from custom_components.achai.language import tables
from custom_components.achai.language.text import fold, without_accents

TARGET = Path(__file__).parents[1] / "custom_components/achai/language/number_words.json"
RULESETS = re.compile(
    r"spellout-(numbering|cardinal(-(masculine|feminine|neuter|common|reale|native|sinokorean))?)"
)
SPELLED = (*range(100), *range(100, 1000, 100), *range(1000, 10000, 1000))


def number_words(language: str) -> dict[str, int]:
    """Return the single words that numbers are made of, without case or accents."""
    engine, words = RbnfEngine.for_language(language), dict[str, int]()
    rulesets = [name for name in engine.rulesets if RULESETS.fullmatch(name)]
    for number in SPELLED:
        for text in engine.format_number(number, ruleset_names=rulesets).text_by_ruleset.values():
            parts = re.split(r"[\s-]+", without_accents(fold(text.replace("\xad", ""))))
            if len(parts) > 1 and number >= 100:  # As "cents" in "deux cents".
                words.setdefault(parts[-1], 100 if number < 1000 else 1000)
            elif len(parts) == 1 and not (IS_UNSPACED.match(text) and number > 10 and text[1:]):
                words.setdefault(parts[0], number)
    return dict(sorted(words.items(), key=lambda item: (item[1], item[0])))


def main() -> None:
    """Write the file, a language to a line."""
    credit = (
        f"Spelled by script/number_words.py with unicode-rbnf {version('unicode-rbnf')}, "
        "from the rules of the Unicode CLDR."
    )
    lines = ",\n".join(
        f'  "{code}": {json.dumps(number_words(lists.get("cldr", code)), ensure_ascii=False)}'
        for code, lists in tables("codes").items()
    )
    TARGET.write_text(f'{{\n "credit": "{credit}",\n "languages": {{\n{lines}\n }}\n}}\n', "utf-8")


if __name__ == "__main__":
    main()
