"""What a name says of a thing, and the name without its maker's noise."""

import re
from functools import cache
from itertools import filterfalse

from ..language import tables
from ..language.text import HAN, fold, has_han

_LETTER = rf"[^\W\d_{HAN}]"
# A folded Latin, Greek or Cyrillic letter. Lists repeat it, and `_LETTER` is slow to compile.
_SPACED = "[a-zß-öø-\u052f\u1e00-\u1eff]"
_SEPARATORS = re.compile(r"[\W_]+")
_TOKEN = re.compile(rf"[{HAN}]+|[^\s_()\[\]（）【】|,，{HAN}]+")
_ADDRESS = re.compile(r"0x[\da-f]+|\d{5,}|(?:\d+\.){3}\d+|(?:[\da-f]{2}[:-]){2,}[\da-f]{2}")
# These mix letters and digits, and still mean something: "Lamp2", "2nd", "60W", "PM2.5".
_MEANINGFUL = re.compile(
    rf"{_LETTER}{{3,}}-?\d\d?|\d+-?(?:st|nd|rd|th|[dwkvhl]|min|kw|ghz|in|inch|gang|way)|pm[\d.]+"
)
_EDITION = re.compile(r"\d[a-ce-z]|[a-z]\d{1,2}|pro|plus|max|mini|lite|ultra")


def _source(words: list[str]) -> str:
    """Return an expression for any of the words, the longest first. `*` stands for any letters."""
    words = sorted(words, key=len, reverse=True)
    by_stars: dict[tuple[bool, bool], list[str]] = {(False, False): []}
    for word in filterfalse(has_han, words):
        letters = re.escape(word.strip("*").replace("_", " ")).replace(r"\*", f"{_SPACED}*")
        by_stars.setdefault((word[0] == "*", word[-1] == "*"), []).append(letters)
    spaced = "|".join(
        f"{f'{_SPACED}*' * before}(?:{'|'.join(found)}){f'{_SPACED}*' * after}"
        for (before, after), found in by_stars.items()
        if found
    )
    whole = [rf"(?<!{_SPACED})(?:{spaced})s?(?!{_SPACED})"] if spaced else []
    return "|".join([*filter(has_han, words), *whole])


@cache
def patterns() -> dict[str, re.Pattern[str]]:
    """Return a pattern for each list of `roles.toml`, in all languages. The first call is slow."""
    lists: dict[str, list[str]] = {}
    for table in tables("roles").values():
        for key, text in table.items():
            lists.setdefault(key, []).extend(fold(text).split())
    sources = {key: _source(found) for key, found in lists.items()}
    for key in ("light", "fan", "harmless"):
        sources[f"is_{key}"] = rf"(?:{sources[key]})(?:[\s\d]|{sources['carrier']})*$"
    return {key: re.compile(source) for key, source in sources.items()}


def plain(name: str) -> str:
    """Return a name as `says` takes it."""
    return _SEPARATORS.sub(" ", fold(name)).strip()


def says(text: str, *lists: str) -> bool:
    """Return whether a `plain` name has a word of any of the lists."""
    return any(patterns()[key].search(text) for key in lists)


def without(text: str, *lists: str) -> str:
    """Return a `plain` name without the words of the lists."""
    for key in lists:
        text = patterns()[key].sub(" ", text)
    return " ".join(text.split())


def clean_name(name: str, maker: str = "") -> str:
    """Drop the brands that a name starts with, its model numbers and addresses, and repeats.

    "[LG] webOS TV OLED55C1" is "TV", and "米家落地灯 灯" is "落地灯".
    """
    tokens = [token for token in _TOKEN.findall(name) if token not in ("-", "–", ":", "·")]
    kept: list[str] = []
    branded = False
    for token in tokens:
        if not kept and (rest := _unbranded(token, maker)) != token:
            branded, token = True, rest  # noqa: PLW2901
        if token and not _is_code(fold(token), branded):
            kept.append(token)
    # "Roborock S7", "WLED 2" and "Sonos One" keep their brands.
    if not any(map(str.isalpha, without(plain(" ".join(kept)), "models"))):
        kept = [token for token in tokens if not _is_code(fold(token), branded)]
    kept = _without_repeats(kept)
    if kept == tokens or not any(char.isalpha() for token in kept for char in token):
        return name
    return re.sub(rf"(?<=[{HAN}]) (?=[{HAN}\d])", "", " ".join(kept))


def _unbranded(token: str, maker: str) -> str:
    brands = patterns()["brands"]
    if has_han(token):
        while found := brands.match(fold(token)):
            token = token[found.end() :]
        return token
    if re.search("['’]", token):  # "Shelly's Lamp"
        return token
    text = plain(token).rstrip("0123456789")
    return "" if brands.fullmatch(text) or [text] == plain(maker).split()[:1] else token


def _is_code(token: str, branded: bool) -> bool:
    if _ADDRESS.fullmatch(token) or (branded and _EDITION.fullmatch(token)):
        return True
    mixed = any(map(str.isdigit, token)) and any(map(str.isalpha, token))
    return mixed and len(token) >= 4 and not _MEANINGFUL.fullmatch(token)


def _without_repeats(tokens: list[str]) -> list[str]:
    """HA joins a device's name to its entity's, which often says the same again."""
    kept: list[str] = []
    at = 0
    while at < len(tokens):
        said, rest = [fold(token) for token in kept], [fold(token) for token in tokens[at:]]
        again = next((n for n in range(len(said), 0, -1) if said[-n:] == rest[:n]), 0)
        if again and not rest[0].isdigit():
            at += again
            continue
        if not (said and len(rest) == 1 and _adds_nothing(said, rest[0])):
            kept.append(tokens[at])
        at += 1
    return kept


def _adds_nothing(said: list[str], last: str) -> bool:
    if has_han(last):
        return said[-1].endswith(last)
    return last == "light" and said[-1] in ("lamp", "lights", "bulb")
