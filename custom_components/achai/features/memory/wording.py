"""Comparing facts by their words."""

import hashlib
import re
from collections.abc import Sequence
from itertools import combinations, takewhile

from ...agent.codes import hide_in_text
from ...language.text import fold, has_han, shortened_to_bytes, words
from .store import HOUSEHOLD, Entry, Kind, Origin, new_id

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
_PEOPLE = re.compile(
    r"\b(?:son|daughter|wife|husband|partner|m[ou]m|dad|(?:grand)?(?:mother|father)|grand[mp]a"
    r"|sister|brother|aunt|uncle|cousin|friend|neighbou?r|colleague|cat|dog)(?=s?\b)"
    r"|儿子|女儿|老婆|老公|妻子|丈夫|朋友|同事|邻居|[爸妈爷奶哥姐弟妹猫狗]"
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
_IS = r"(?:is|(?:has )?(?:been )?changed to)"
_SUBJECTS = [
    (slot, re.compile(pattern))
    for slot, pattern in (
        ("place", rf"(?!{_NO_SINGLE_THING})(.+?) (?:is|are) (?:now )?(?:kept )?{_PLACE}.+"),
        ("value", rf"(.*\b(?:{_SINGLE})(?: (?:for|of|to) .+?)?) {_IS} (?!{_REMARK}).+"),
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
    """Return the words that carry meaning."""
    return set(meaningful(text))


def meaningful(text: str) -> list[str]:
    """Return those words in order, long ones cut so that their endings do not count."""
    return [w[:_STEM_LETTERS] if w.isalpha() else w for w in words(text) if w not in _FILLERS]


def topic_of(text: str) -> frozenset[str]:
    """Return the first word that carries meaning. In Chinese that is two characters."""
    found = meaningful(text)
    return frozenset(found[: 2 if found and has_han(found[0]) else 1])


def people_in(text: str) -> set[str]:
    """Return the relatives, friends and pets that the text speaks of."""
    return set(_PEOPLE.findall(fold(text)))


def is_first_person(text: str) -> bool:
    """Return whether the text means something else when another person says it."""
    return _FIRST_PERSON.search(fold(text)) is not None


def is_negative(text: str) -> bool:
    """Return whether the text denies something."""
    return _NEGATION.search(fold(text)) is not None


def excerpt_of(text: str) -> str:
    """Return a memory as it is recalled into a turn: one short line, with no lock's code."""
    return shortened_to_bytes(" ".join(hide_in_text(text).split()), _EXCERPT_BYTES)


def fact_of(
    text: str, scope: str, speaker: str, time: float, origin: Origin, id_: str = ""
) -> Entry:
    """Return a fact, with what tells whether another repeats it or is on the same subject."""
    mine = scope == HOUSEHOLD and is_first_person(text)
    subject = "" if mine and not speaker else subject_of(text)
    who = speaker if mine else ""
    return Entry(
        Kind.FACT,
        scope,
        speaker,
        time,
        text,
        id_ or new_id(),
        origin=origin,
        digest=_digest(who, text),
        subject=subject and _digest(who, subject),
    )


def newer_first(query: str, found: Sequence[Entry]) -> list[Entry]:
    """Where facts on one subject answer the query equally well, put the newer ahead."""
    asked, entries = content_words(query), list(found)
    facts = [at for at, entry in enumerate(entries) if entry.kind is Kind.FACT]
    met = {entries[at].id: asked & content_words(entries[at].text) for at in facts}
    said = {entries[at].id: words(entries[at].text) for at in facts}
    for at, later in combinations(facts, 2):
        one, other = entries[at], entries[later]
        if other.time <= one.time or not met[one.id] <= met[other.id]:
            continue
        if (one.subject and one.subject == other.subject) or _start_alike(
            said[one.id], said[other.id]
        ):
            entries[at], entries[later] = other, one
    return entries


def _start_alike(these: Sequence[str], those: Sequence[str]) -> bool:
    alike = [a for a, _ in takewhile(lambda p: p[0] == p[1], zip(these, those, strict=False))]
    return 2 * len(alike) > min(len(these), len(those)) and not _FILLERS.issuperset(alike)


def subject_of(text: str) -> str:
    """Guess what a fact gives the one value or place of. Nothing is replaced on this alone."""
    sentence = " ".join(fold(text).replace("-", "").split()).rstrip(".!。")
    if not _MORE_CLAUSES.search(sentence):
        for slot, pattern in _SUBJECTS:
            if found := pattern.fullmatch(sentence):
                subject = _UPDATE.sub("", found[1]) if slot == "value" else found[1]
                return f"{slot} {re.sub('^(?:our|the) ', '', subject)}"
    return ""


def _digest(who: str, text: str) -> str:
    said = " ".join(word for word in words(text) if word not in _ARTICLES) or text
    return hashlib.sha256(f"{who}\n{said}".encode()).hexdigest()[:32]
