"""Durations and times of day, in English and Chinese, as the arguments of a tool."""

import re
from datetime import timedelta

from homeassistant.util import dt as dt_util

from ...agent.encoding import Json
from ...reflex.lexicon import keys_of
from ...reflex.numbers import number_at
from .schedule import DAYS

UNCLEAR: Json = {"unclear": True}
"""A time that may be in either half of the day."""

_PART = re.compile(
    r"(?P<count>.+?)[ -]?个?(?P<half>半)?"
    r"(?:(?P<h>hours?|hrs?|小时|钟头)|(?P<m>minutes?|mins?|分钟?)|(?P<s>seconds?|secs?|秒钟?))"
    r"(?P<more> and a half|半)?(?:,? and |,? |零|(?![a-z]))"
)
_COUNTS = {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5, "半": 0.5, "a quarter of an": 0.25}
_EN_DAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_EN_DAYS = re.compile(
    r"\b(?:(?P<daily>daily|every ?day|every (?P<part>morning|evening|night))"
    r"|(?:every|on) (?P<set>weekday|weekend)s?"
    rf"|every (?P<named>{_EN_DAY}(?:(?:,? and |, ){_EN_DAY})*)"
    r"|(?P<day>today|tomorrow|this(?= [mae])|tonight)"
    r"(?: (?P<half>morning|afternoon|evening|night))?)\b"
)
_EN_CLOCK = re.compile(
    r"(?:at )?(?P<hour>\d\d?|[a-z]+)(?:[:.](?P<minute>\d\d))?(?: o['’]?clock)?"
    r"(?: ?(?P<half>[ap])\.?m\.?| in the (?P<part>morning|afternoon|evening)| at (?P<night>night))?"
)
_ZH_NUMBER = r"[\d零一二两三四五六七八九十]{1,3}"
_ZH_CLOCK = re.compile(
    r"(?:(?P<daily>每天|每日|每(?=晚))|每?个?(?P<weekday>周一[到至]周五)|每个?(?P<weekend>周末)"
    r"|每个?(?:周|星期|礼拜)(?P<named>[一二三四五六日天])|(?P<day>[今明后])(?:天|(?=[早晚])))?"
    r"(?P<part>凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|早|晚)?"
    rf"(?P<hour>{_ZH_NUMBER})(?::(?P<digits>\d\d)|点(?:钟|整|(?P<minute>半|{_ZH_NUMBER})分?)?)"
)
_SETS = {"daily": DAYS, "weekday": DAYS[:5], "weekend": DAYS[5:]}
_AHEAD = {"tomorrow": 1, "明": 1, "后": 2}
# The hours that a part of the day holds. "Tonight at 1" and "晚上12点" are in none of them.
_HOURS = {
    word: hours
    for words, hours in {
        "a": range(12),
        "p": range(12, 24),
        "morning 早上 早晨 上午 早": range(1, 12),
        "凌晨": range(7),
        "中午": range(11, 14),
        "afternoon 下午": range(12, 19),
        "evening night tonight 傍晚 晚上 晚": range(17, 24),
        "waking": range(4, 12),
    }.items()
    for word in words.split()
}


def read_duration(text: str) -> int | None:
    """Return the seconds, if the whole text is a duration."""
    text, total, at, last = text.lower(), 0.0, 0, 86_400
    while at < len(text):
        if not (part := _PART.match(text, at)):
            return None
        size = 3600 if part["h"] else 60 if part["m"] else 1
        count = _COUNTS.get(part["count"]) or _number(part["count"])
        if count is None or size >= last:
            return None
        total += size * (count + (0.5 if part["half"] or part["more"] else 0))
        at, last = part.end(), size
    return round(total) or None


def read_time(text: str, *, waking: bool = False) -> Json | None:
    """Return when, if the whole text says so. One is woken in the morning."""
    text = text.lower()
    if later := re.fullmatch(r"(?:in|after) (.+)|(.+) from now|过?(.+?)[之以]?后", text):
        seconds = read_duration(later[1] or later[2] or later[3])
        return {"seconds": seconds} if seconds else None
    return _chinese(text, waking=waking) or _english(text, waking=waking)


def _english(text: str, *, waking: bool) -> Json | None:
    rest, part = {}, None
    if days := _EN_DAYS.search(text):
        text = f"{text[: days.start()].strip()} {text[days.end() :].strip()}".strip()
        part = days["part"] or days["half"] or ("tonight" if days["day"] == "tonight" else None)
        if days["day"]:
            rest = _date(days["day"])
        elif days["named"]:
            rest = {"days": [name[:3] for name in re.findall(_EN_DAY, days["named"])]}
        else:
            rest = {"days": list(_SETS[days["set"] or "daily"])}
    if not (clock := _EN_CLOCK.fullmatch(text.replace("at noon", "12pm"))):
        return None
    parts = [p for p in (clock["half"], clock["part"], clock["night"], part) if p]
    return _clock(clock["hour"], clock["minute"] or "0", parts, rest, waking=waking)


def _chinese(text: str, *, waking: bool) -> Json | None:
    # "早一点" is "a bit earlier", and not one in the morning.
    if text.endswith(("早一点", "晚一点")) or not (clock := _ZH_CLOCK.fullmatch(text)):
        return None
    rest: Json = {}
    if name := next((name for name in _SETS if clock[name]), None):
        rest = {"days": list(_SETS[name])}
    elif clock["named"]:
        rest = {"days": [DAYS[min(6, "一二三四五六日天".index(clock["named"]))]]}
    elif clock["day"]:
        rest = _date(clock["day"])
    minute = (clock["digits"] or clock["minute"] or "0").replace("半", "30")
    parts = [clock["part"]] if clock["part"] else []
    return _clock(clock["hour"], minute.removeprefix("零") or "0", parts, rest, waking=waking)


def _clock(hour: str, minute: str, parts: list[str], rest: Json, *, waking: bool) -> Json | None:
    hours, minutes = _number(hour), _number(minute)
    if hours is None or minutes is None or hours not in range(24) or minutes not in range(60):
        return None
    is_plain = hours > 12 or hours == 0 or (hour.startswith("0") and not parts)
    options = [int(hours)] if is_plain else [int(hours) % 12, int(hours) % 12 + 12]
    for part in parts or (["waking"] if waking and not is_plain else []):
        options = [option for option in options if option in _HOURS[part]]
    # Said after midnight, "tomorrow morning" is as often the one that is about to come.
    if dt_util.now().hour < 4 and rest == _date("tomorrow"):
        return None
    return {"at": f"{options[0]:02}:{int(minutes):02}"} | rest if len(options) == 1 else UNCLEAR


def _date(word: str) -> Json:
    return {"date": (dt_util.now().date() + timedelta(days=_AHEAD.get(word, 0))).isoformat()}


def _number(text: str) -> float | None:
    keys = keys_of(text)
    found = number_at(keys, 0) if keys else None
    return found[0] if found and found[1] == len(keys) else None
