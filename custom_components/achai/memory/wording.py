"""Comparing facts by their words."""

import hashlib
import re

from ..agent.codes import hide_in_text
from ..agent.shortening import shortened_to_bytes
from ..agent.words import fold, has_han, words
from ..store.forgetting import Fingerprint
from ..store.memories import HOUSEHOLD, Entry, Kind, Origin

_EXCERPT_BYTES = 240
_STEM_LETTERS = 5
_ARTICLES = frozenset({"a", "an", "the", "的"})
_FILLERS = _ARTICLES | frozenset(
    words(
        "i im ive me my mine we our us you your he she his her they their it its user s am is are "
        "was were be been has have had do does did to of in on at for with and or that this about "
        "as by from now 我 们 你 他 她 它 是 了 在 有 和 很 也 都 用 户 这 那 个 吧 啊 呢"
    )
)
_FIRST_PERSON = re.compile(r"\b(?:i|im|ive|me|my|mine|user|users)\b|我(?![们家])|用户")
_NEGATION = re.compile(
    r"\b(?:no|not|never|cannot|(?:do|does|did|is|are|was|ca|wo|has|have)nt)\b|[不没]"
)
# What a thing has one of. "My sister is a nurse" does not undo "my sister is vegan".
_SINGLE = (
    "password|passphrase|code|number|name|address|email|birthday|anniversary|day|night|time|date|"
    "size|age|colou?r|plate|limit|budget|rent|ssid|username|temperature|type|deadline|bedtime"
)
_SINGLE_ZH = (
    "密码|口令|号码|电话|手机号|名字|名称|地址|邮箱|生日|纪念日|时间|日期|尺码|年龄|颜色|车牌号?|"
    "预算|房租|账号|温度|血型"
)
_PLACE = r"(?:in|on|under|behind|inside|beside|next to|above|below) (?:the|my|our)\b"
# A person is "on the team" and "in the choir" at once, and "a torch" is one of several.
_NO_SINGLE_THING = (
    r"an? |(?:\w+ )*(?:he|she|we|they|son|daughter|kids?|child|children|wife|husband|partner|m[ou]m"
    r"|dad|(?:grand)?(?:mother|father)|grand[mp]a|sister|brother|friend) (?:is|are) "
)
_REMARK = (
    r"(?:not|never|too|very|also|case|hard|easy|long|short|secret|important|\w+ed \w+"
    r"|all|private|the same|(?:in )?(?:lower|upper) ?case)\b"
)
_SUBJECTS = [
    (slot, re.compile(pattern))
    for slot, pattern in (
        ("place", rf"(?!{_NO_SINGLE_THING})(.+?) (?:is|are) (?:now )?(?:kept )?{_PLACE}.+"),
        ("value", rf"(.*\b(?:{_SINGLE})(?: (?:for|of|to) .+?)?) is (?!{_REMARK}).+"),
        ("value", rf"(.*\bfavou?rite .+?) is (?!{_REMARK}).+"),
        ("home", r"(.+?) (?:now )?lives? in .+"),
        ("value", rf"(.*(?:{_SINGLE_ZH}))(?:现在|已经)?(?:是|为|改成了?|改为|换成了?).+(?<!的)"),
        ("value", r"(.*最喜欢的.+?)(?<![不也])是.+"),
        ("home", r"(.+?)(?<![不也])住在.+"),
        ("place", r"(.+?)(?<![不也现正])[放藏]?在.+(?:[里上下边]|[里上下后]面)"),
    )
]
_MORE_CLAUSES = re.compile(r"[,;。]\s*\D|\. |\b(?:and|but|because|if|when|also)\b")
_UPDATE = re.compile(r"\b(?:new|now|current)\b|现在|新(?=的|密码|地址)")


def content_words(text: str) -> set[str]:
    """Return the words that carry meaning, long ones cut so that their endings do not count."""
    return {w[:_STEM_LETTERS] if w.isalpha() else w for w in words(text) if w not in _FILLERS}


def is_first_person(text: str) -> bool:
    """Return whether the text means something else when another person says it."""
    return _FIRST_PERSON.search(fold(text)) is not None


def is_negative(text: str) -> bool:
    """Return whether the text denies something."""
    return _NEGATION.search(fold(text)) is not None


def excerpt_of(text: str) -> str:
    """Return a memory as it is recalled into a turn: one short line, with no lock's code."""
    return shortened_to_bytes(" ".join(hide_in_text(text).split()), _EXCERPT_BYTES)


def fact_of(text: str, shelf: str, speaker: str, time: float, origin: Origin) -> Entry:
    """Return a fact, with what tells whether another repeats or supersedes it."""
    mine = shelf == HOUSEHOLD and is_first_person(text)
    subject = "" if mine and not speaker else _subject_of(text)
    who = speaker if mine else ""
    return Entry(
        Kind.FACT,
        shelf,
        speaker,
        time,
        text,
        origin=origin,
        digest=_digest(who, text),
        subject=subject and _digest(who, subject),
    )


def fingerprint_of(entry: Entry) -> Fingerprint:
    """Return how to know what repeats a memory. Only a fact is looked for in other words."""
    wanted, phrase = content_words(entry.text), f" {' '.join(words(entry.text))} "

    def repeated_in(text: str) -> bool:
        if entry.kind is not Kind.FACT or not wanted:
            return False
        if len(wanted) < (5 if has_han(phrase) else 3):  # So few words meet by chance.
            return phrase in f" {' '.join(words(text))} "
        return len(wanted & content_words(text)) >= 0.85 * len(wanted)

    # Stored texts are not folded, so the clues are taken from the text as it is.
    pieces = re.findall(r"[a-z0-9]{1,5}|[^\W\x00-\x7f]", entry.text.lower())
    clues = sorted(dict.fromkeys(filter(content_words, pieces)), key=len, reverse=True)[:3]
    return Fingerprint(
        entry,
        excerpt_of(entry.text),
        tuple(clues) if entry.kind is Kind.FACT else (),
        repeated_in,
        lambda text: bool(wanted & content_words(text)),
    )


def _subject_of(text: str) -> str:
    sentence = " ".join(fold(text).replace("-", "").split()).rstrip(".!。")
    if not _MORE_CLAUSES.search(sentence):
        for slot, pattern in _SUBJECTS:
            if found := pattern.fullmatch(sentence):
                subject = _UPDATE.sub("", found[1]) if slot == "value" else found[1]
                return f"{slot} {subject.removeprefix('our ')}"
    return ""


def _digest(who: str, text: str) -> str:
    said = " ".join(word for word in words(text) if word not in _ARTICLES) or text
    return hashlib.sha256(f"{who}\n{said}".encode()).hexdigest()[:32]
