"""Reading "remember that …" and "forget that …" with no model."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..agent.words import fold, words
from ..store.memories import Entry
from .wording import content_words, is_first_person, is_negative

_LONGEST = 500

_POLITE = r"(?:(?:please|hey|ok|okay|and|also|(?:can|could|would) you)[, ]+){0,3}"
_EVERYONE = r"for (?:the (?:whole )?(?:household|family|house)|everyone|everybody|all of us)"
_POLITE_ZH = r"(?:[请請你]|麻[烦煩]|[帮幫给給替]我){0,3}"
_EVERYONE_ZH = r"[给給为為替帮幫](?:全家人?|家[里裡]人?|家人|家庭|大家|我[们們])"
_REMEMBER = re.compile(
    rf"{_POLITE}(?P<all>{_EVERYONE}[, ]+)?remember(?:,? (?P<also>{_EVERYONE}))?"
    r"(?:,? that,? | this: ?|[:,] ?| (?=(?:i|i['’]m|we) |(?:my|our|the) .+ (?:is|are) ))"
    r"(?P<text>.+)",
    re.IGNORECASE,
)
_REMEMBER_ZH = re.compile(
    rf"{_POLITE_ZH}(?P<all>{_EVERYONE_ZH})?[记記](?:住|一下|下来?)(?:一下)?"
    r"(?P<also>)[，,：: ]*(?P<text>.+)"
)
_FOR_ALL_AT_END = re.compile(
    rf"(?:, ?{_EVERYONE}|[，,](?:这是|這是)?{_EVERYONE_ZH}[记記]?的?)$",
    re.IGNORECASE,
)
_FORGET = re.compile(
    rf"{_POLITE}forget (?:that |(?=(?:my|our|the) ))(.+)"
    rf"|{_POLITE_ZH}忘[掉记記][，,：: ]*(.+)(?<!了)",
    re.IGNORECASE,
)
_PERHAPS_NO_ORDER = re.compile(r"^\W*忘[记記]|\bforget the (?!.+ (?:is|are) )", re.IGNORECASE)
_ENDING = re.compile(
    r"(?:,? please|, thanks|, thank you|[，,][谢謝]{2})?[.。!！ ]*$", re.IGNORECASE
)
_QUESTION = re.compile(r"\?|(?:吗|呢|么|没有?|多少|哪里?|哪儿|谁)$|怎么|什么|是不是")
_NO_FACT = re.compile(
    # A task, a pointer to something said before, or a shared recollection.
    r"^(?:to|for|it|its|this|that|when|what|where|how|who|why|if|dont|do not)\b"
    r"|^(?:time|day|night|one|song|movie|film|place|thing|trip|guy)\b(?! \w+ (?:is|are)\b| is\b)"
    r"|^\w+ (?:we|you|i) (?!.*\b(?:is|are)\b)|[.!] (?:what|where|how|who|which)\b"
    r"|^(?:当前|现在的|[这那][个首])(?!.*[是在])|^发给|,(?:推荐|告诉我)|几[号点岁]$"
    r"|(?:\band|\bthen|\bso|[,.;]) (?:please )?"
    r"(?:turn|switch|set|open|close|lock|unlock|play|remind|tell)\b"
    r"|^(?:了|[这那它](?:个|件事|一?点|些)?$|我?刚才|我说的)|提醒我|叫我起|(?:然后|顺便|再|并|,)(?:帮我)?(?:把|打开|关)"
    r"|^(?:要|别|不要|去|买|把|关|开|帮|给|等|待会|一会)(?!.*[是在])"
    r"|^(?:[今明后][天晚早]|[早晚]上|[上中下]午|\S{1,2}点)(?!.*是).*[买去关开拿取带交]"
)
_TASK = re.compile(r"\b(?:i|we) (?:need to|have to|must|should)\b|我(?:要|得)")
_PERHAPS_FOR_ALL = re.compile(r"for (?:the household|everyone|everybody)$|全家都")


@dataclass(frozen=True, slots=True)
class Telling:
    """Something to remember."""

    text: str
    for_household: bool
    sure: bool
    """If not, it may be a reminder that is wanted, or be meant for the household."""


def read_remember(sentence: str) -> Telling | None:
    """Return the fact, in the user's own words."""
    if not (bare := _bare(sentence)):
        return None
    for pattern in (_REMEMBER, _REMEMBER_ZH):
        if found := pattern.fullmatch(bare):
            text, at_end = _FOR_ALL_AT_END.subn("", found["text"].strip())
            if len(words(text)) < 2 or not content_words(text) or _NO_FACT.search(fold(text)):
                return None
            is_shared = bool(found["all"] or found["also"] or at_end)
            doubt = _TASK.search(fold(text)) or _PERHAPS_FOR_ALL.search(fold(text))
            return Telling(text, is_shared, sure=not doubt)
    return None


def read_forget(sentence: str) -> str | None:
    """Return the words that name what is to be forgotten."""
    found = _FORGET.fullmatch(_bare(sentence))
    return text if found and content_words(text := found[1] or found[2]) else None


def surely_erases(sentence: str) -> bool:
    """Return False for what may mean "I forgot the …" or "never mind the …"."""
    return not _PERHAPS_NO_ORDER.search(sentence)


def fitting(named: str, facts: list[Entry], speaker: str) -> list[Entry]:
    """Return the facts that have all of these words, and say the same of the same person."""
    wanted, is_mine = content_words(named), is_first_person(named)
    found = [
        fact
        for fact in facts
        if wanted <= content_words(fact.text)
        and is_negative(fact.text) == is_negative(named)
        and (not is_mine or (is_first_person(fact.text) and fact.speaker == speaker))
    ]
    if same := [fact for fact in found if content_words(fact.text) == wanted]:
        # "Bob owes Ann" is not "Ann owes Bob".
        found = [fact for fact in same if _in_order(fact.text, wanted) == _in_order(named, wanted)]
    # One word of a long fact is too little to erase it by.
    is_slight = len(found) == 1 and 3 * len(wanted) <= len(content_words(found[0].text))
    return [] if is_slight else found


def _in_order(text: str, wanted: Collection[str]) -> list[str]:
    return [word for word in words(text) if word in wanted]


def _bare(sentence: str) -> str:
    """Return the sentence without its ending, or nothing if it is a question."""
    if len(sentence) > _LONGEST:
        return ""
    sentence = " ".join(sentence.split())
    if re.match(r"(?:can|could|would) you (?:please )?(?:remember that|forget)", sentence.lower()):
        sentence = sentence.removesuffix("?")
    bare = _ENDING.sub("", sentence, count=1)
    return "" if _QUESTION.search(fold(bare)) else bare
