"""The sentences that set, list and cancel. Each must match whole."""

import re
import unicodedata
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

from ...agent.encoding import Json
from ...agent.messages import Call
from ...agent.turn import Match, Turn
from ...home.index import HomeIndex
from ...language.text import fold, has_han, words
from ...reflex.parser import LONGEST_SENTENCE, Parser
from .schedule import say, title
from .scheduler import Scheduler
from .times import UNCLEAR, read_duration, read_time

KINDS = {
    "timer": "timer 计时器 定时器 倒计时 计时",
    "alarm": "alarm 闹钟 闹铃",
    "reminder": "reminder 提醒",
    "command": "command 延时指令",
    "": "schedule 计划 定时任务",
}
_KIND_OF = {word: kind for kind, words in KINDS.items() for word in words.split()}
_KIND = f"(?:delayed )?(?P<kind>{'|'.join(_KIND_OF)})"
_POLITE = re.compile(
    r"(?:(?P<asks>(?:can|could|would) you )|please,? |请|帮我|给我|麻烦你?)*", re.IGNORECASE
)
_SET = "(?:set|start|create|add) (?:a|an|the|my)"
_ZH_SET = "(?:设置|设定|设|定|订|创建|开始)(?:一?个)?"
_NAME = r"(?P<label>[a-z]+(?: [a-z]+)?)"
_CALLED = rf"(?: (?:called|named) {_NAME})?"
_ZH_TIMER = "(?:计时器|定时器|倒计时)"
_NOT_NAMES = re.compile(
    r"\b(?:and|or|not|no|if|sleep|off|on|minutes?|hours?|seconds?)\b", re.IGNORECASE
)
# A second time, a condition or another command may hide in what is to be remembered.
_NOT_PLAIN = re.compile(
    r"\b(?:every|daily|tomorrow|tonight|next|if|when|unless|until|then|and|actually|\w+days?)\b"
    r"|\b(?:at|in|on) (?:the )?\d|[,;]|每|如果|然后|并且|再|[明后]天|[吗呢么]$|^[了的]",
    re.IGNORECASE,
)


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.IGNORECASE) for pattern in patterns]


_TIMERS = _patterns(
    rf"(?:{_SET} |set |start )?timer (?:for )?(?P<time>.+?){_CALLED}",
    rf"{_SET} (?P<time>.+) timer{_CALLED}",
    rf"{_SET} {_NAME} timer for (?P<time>.+)",
    rf"{_SET} (?P<time>.+(?:minute|hour|second)) {_NAME} timer",
    rf"{_ZH_SET}(?P<time>.+(?:钟|秒|小时))的?(?P<label>[^的,]{{0,6}}?){_ZH_TIMER}",
    rf"(?:{_ZH_SET})?(?:{_ZH_TIMER}|计时)(?P<time>.+)",
)
_ALARMS = _patterns(
    r"(?:set (?:an|the|my) |set )alarm (?:for )?(?P<time>.+)",
    r"(?P<waking>wake) me (?:up )?(?P<time>.+)",
    rf"{_ZH_SET}(?P<time>.+?)的?闹[钟铃]",
    r"(?P<time>.+?)(?:(?P<waking>叫我起床|叫醒我)|叫我)",
)
_LISTS = _patterns(
    rf"(?:list|show|show me|what are) (?:all )?(?:my |the )?{_KIND}s",
    rf"(?:what|which) {_KIND}s (?:do i have|are set|are running)",
    rf"how (?:much time|long) is left on (?:my|the) (?:{_NAME} )?{_KIND}",
    rf"(?:查看|列出|我?有哪些|我?有什么)(?:我的|所有的?)?{_KIND}",
    rf"{_KIND}还[剩有](?:多久|多长时间|多少时间)",
)
_CANCELS = _patterns(
    rf"(?:cancel|delete) (?P<all>all) (?:of )?(?:my |the )?{_KIND}s",
    rf"(?:cancel|delete) (?:my |the )?(?:(?P<label>.+) )??{_KIND}",
    rf"(?:取消|删除|删掉)(?:我的)?(?:(?P<all>所有|全部)|(?P<label>.+?))??的?{_KIND}",
)
_TIME_STARTS = re.compile(
    r" (?=(?:in|after|at|every|tomorrow|tonight|today|this|on) )", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class SetSentence:
    """A sentence that sets something. The label of a command is still to be read."""

    kind: str
    when: Json
    label: str = ""


@dataclass(frozen=True, slots=True)
class ExistingSentence:
    """A sentence about what is already set."""

    cancels: bool
    kind: str
    label: str
    all: bool


def read_sentence(text: str) -> SetSentence | ExistingSentence | None:
    """Return what a sentence asks for."""
    if (has_han(text) and not text[:1].isascii()) or has_han(text[-2:]):
        text = "".join(fold(text).split())
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    polite = _POLITE.match(text)
    assert polite
    asks = text.endswith("?") and not polite["asks"]
    text = re.sub(r",? please$|吧$", "", text[polite.end() :].rstrip(".!?。 "), flags=re.IGNORECASE)
    for pattern in _LISTS if asks else (*_LISTS, *_CANCELS):
        if found := pattern.fullmatch(text):
            kind, more = _KIND_OF.get(found["kind"].lower(), ""), found.groupdict()
            return ExistingSentence(
                pattern in _CANCELS, kind, more.get("label") or "", bool(more.get("all"))
            )
    return None if asks else next(_settings(text), None)


def _settings(text: str) -> Iterator[SetSentence]:
    found: re.Match[str] | None
    for found in filter(None, (pattern.fullmatch(text) for pattern in _TIMERS)):
        label = found.groupdict().get("label") or ""
        if (seconds := read_duration(found["time"])) and not _NOT_NAMES.search(label):
            yield SetSentence("timer", {"seconds": seconds}, label)
    for found in filter(None, (pattern.fullmatch(text) for pattern in _ALARMS)):
        seconds, waking = read_duration(found["time"]), bool(found.groupdict().get("waking"))
        # "7点30分" is no duration, as its count does not read as one number.
        when = read_time(found["time"], waking=waking) or ({"seconds": seconds} if seconds else {})
        if when:
            yield SetSentence("alarm", when)
    if found := re.fullmatch(r"remind me (.+)|在?(.+?)提醒我(.*)", text, re.IGNORECASE):
        for time, label in _reminders(found[1]) if found[1] else [(found[2], found[3])]:
            if (when_ := read_time(time)) and not _NOT_PLAIN.search(label):
                yield SetSentence("reminder", when_, label)
        return
    for time, command in _commands(text):
        if re.fullmatch(r"at (?:1[3-9]|2\d)", time, re.IGNORECASE):
            continue  # It is as likely a brightness or a temperature.
        if (when_ := read_time(time)) and "days" not in when_:
            yield SetSentence("command", when_, command)


def _reminders(text: str) -> Iterator[tuple[str, str]]:
    if found := re.fullmatch(r"(.+?) (?:to|about|that) (.+)", text, re.IGNORECASE):
        yield found[1], found[2]
    if found := re.fullmatch(r"(?:to|about|that) (.+)", text, re.IGNORECASE):
        yield from _time_last(found[1])


def _time_last(text: str) -> Iterator[tuple[str, str]]:
    for gap in _TIME_STARTS.finditer(text):
        yield text[gap.end() :], text[: gap.start()].rstrip(",")


def _commands(text: str) -> Iterator[tuple[str, str]]:
    yield from _time_last(text)
    if found := re.fullmatch(
        r"((?:in|after) .+(?:second|minute|hour)s?),? (.+)", text, re.IGNORECASE
    ):
        yield found[1], found[2]
    if found := re.fullmatch(r"(.+?(?:钟|秒|小时|钟头|半)[之以]?后),?(.+)", text):
        yield found[1], found[2]
    if found := re.fullmatch(r"(.*[上午晚晨].+?点(?:半|钟|.{1,3}分)?),?(.+)", text):
        yield found[1], found[2]


# Nearly every sentence stops here. Without IGNORECASE the search is several times quicker.
_HINT = re.compile(
    r"time|alarm|remind|wake|schedul|min|sec|hour|hr|[ap]\.?m\b|:|clock|noon|night|morning|evening"
    r"|delayed|[分秒时時点點闹鬧醒划劃]|[钟鐘][头頭]"
)


class ScheduleReflex:
    """A reflex."""

    def __init__(self, scheduler: Scheduler, index: HomeIndex | None) -> None:
        self._scheduler = scheduler
        self._parser = None if index is None else Parser(index)

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call that a sentence asks for, or nothing if it is not ours."""
        text = turn.request.text
        if len(text) > LONGEST_SENTENCE or not _HINT.search(text.lower()):
            return None
        match read_sentence(text):
            case ExistingSentence() as naming:
                return await self._name(turn, naming)
            case SetSentence() as setting:
                return await self._set(turn, setting)
        return None

    async def _set(self, turn: Turn, setting: SetSentence) -> Match | None:
        if setting.kind != "command":
            label = {"label": setting.label} if setting.label else {}
            call = Call(f"time__set_{setting.kind}", setting.when | label)
        elif command := await self._command(turn, setting.label):
            inner = {"tool": command.tool, "arguments": command.arguments}
            call = Call("time__schedule_command", setting.when | inner)
        else:
            return None
        if setting.when is UNCLEAR:
            question = say("which_hour", turn.request.phrases.language)
            return Match(reply=lambda _: question, sure=False)
        return Match((call,))

    async def _command(self, turn: Turn, text: str) -> Call | None:
        """Read one sure command. Of two, the delay might belong to only one."""
        if self._parser is None or re.search(r"\b(?:and|then)\b|,", text, re.IGNORECASE):
            return None
        bare = copy(turn)
        bare.request = replace(turn.request, text=text)
        match = await self._parser(bare)
        if not match or not match.sure or len(match.calls) != 1:
            return None
        tool = await turn.toolbox.find(match.calls[0].tool)
        return match.calls[0] if tool and not tool.reads else None

    async def _name(self, turn: Turn, naming: ExistingSentence) -> Match | None:
        language = turn.request.phrases.language
        found = [
            schedule
            for schedule in await self._scheduler.visible(turn.request.caller)
            if naming.kind in ("", schedule.kind)
            and (not naming.label or words(naming.label) == words(schedule.label))
            and not (naming.cancels and schedule.ended)
        ]
        if not found and (naming.cancels or naming.label):
            # "Cancel the alarm" may be about a burglar alarm, and "the 5 minute timer" is HA's.
            return (
                None if naming.label else Match(reply=lambda _: say("none", language), sure=False)
            )
        if not naming.cancels:
            arguments = {"kind": naming.kind, "label": naming.label}
            return Match((Call("time__list", {k: v for k, v in arguments.items() if v}),))
        if (caller := turn.request.caller).read_only:  # With none of their own, they hear why not.
            found = [schedule for schedule in found if schedule.is_own(caller)] or found
        if len(found) > 1 and not naming.all:
            names = say("comma", language).join(title(schedule, language) for schedule in found)
            return Match(reply=lambda _: f"{say('which_one', language)} {names}")
        return Match((Call("time__cancel", {"ids": [schedule.id for schedule in found]}),))
