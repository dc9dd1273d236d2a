"""Numbers in digits, in English words and in Chinese characters."""

from collections.abc import Iterator

from ..home.catalog import Words
from .lexicon import LANGUAGES, phrases_in

_EN, _ZH = LANGUAGES["en"]["numbers"], LANGUAGES["zh"]["numbers"]
_EN_UNITS = {word: value for value, word in enumerate(_EN["units"].split())}
_EN_TENS = {word: 20 + 10 * index for index, word in enumerate(_EN["tens"].split())}
_HUNDRED, (_AND_A_HALF,) = tuple(phrases_in(_EN["hundred"])), phrases_in(_EN["half"])
_ZH_UNITS = {word: value for value, word in enumerate(_ZH["units"].split())}
_ZH_DIGITS: dict[str, int] = _ZH_UNITS | _ZH["other"]
_ZH_POWERS: dict[str, int] = _ZH["powers"]
_POINTS = (_EN["point"], _ZH["point"])
_AS_DIGITS = {word: str(value) for word, value in (_EN_UNITS | _ZH_UNITS).items()}
_SPELLINGS = (_AS_DIGITS, *({str(v): w for w, v in u.items()} for u in (_EN_UNITS, _ZH_UNITS)))
_LONGEST = 8


def number_at(keys: Words, start: int) -> tuple[float, int] | None:
    """Return the longest number that starts there, and where it ends."""
    if (whole := _digits(keys, start) or _english(keys, start) or _chinese(keys, start)) is None:
        return None
    value, end = whole
    if keys[end : end + len(_AND_A_HALF)] == _AND_A_HALF:
        return value + 0.5, end + len(_AND_A_HALF)
    if end + 1 < len(keys) and keys[end] in _POINTS and value == int(value):
        tenths = _AS_DIGITS.get(keys[end + 1], keys[end + 1])
        if len(tenths) == 1 and tenths.isdecimal():
            return value + int(tenths) / 10, end + 2
    return value, end


def respellings(keys: Words) -> Iterator[Words]:
    """Yield a sentence with its small numbers written each other way, as a name may have them."""
    for spelling in _SPELLINGS:
        if not spelling.keys().isdisjoint(keys):
            yield tuple(spelling.get(key, key) for key in keys)


def _digits(keys: Words, start: int) -> tuple[float, int] | None:
    key = keys[start]
    return (float(key), start + 1) if key[0].isdecimal() and len(key) <= _LONGEST else None


def _english(keys: Words, start: int) -> tuple[float, int] | None:
    for hundred in _HUNDRED:
        if keys[start : start + len(hundred)] == hundred:
            return 100, start + len(hundred)
    if (tens := _EN_TENS.get(keys[start])) is None:
        return (_EN_UNITS[keys[start]], start + 1) if keys[start] in _EN_UNITS else None
    unit = _EN_UNITS.get(keys[start + 1], 0) if start + 1 < len(keys) else 0
    return (tens + unit, start + 2) if 0 < unit < 10 else (tens, start + 1)


def _chinese(keys: Words, start: int) -> tuple[float, int] | None:
    total, last_power, after_zero, end = 0, 10_000, False, start
    digit: int | None = None
    while end < len(keys):
        if (power := _ZH_POWERS.get(keys[end])) and power < last_power:
            if digit is None and power != 10:  # "百分之" is no hundred.
                break
            total, last_power, digit = total + (1 if digit is None else digit) * power, power, None
            after_zero = False
        elif keys[end] in _ZH_DIGITS and digit is None:
            digit = _ZH_DIGITS[keys[end]]
            if digit == 0 and total:
                digit, after_zero = None, True
        else:
            break
        end += 1
    # A last digit counts in the next place down: 两千七 is 2,700.
    place = last_power // 10 if total and not after_zero else 1
    return (total + (digit or 0) * place, end) if end > start else None
