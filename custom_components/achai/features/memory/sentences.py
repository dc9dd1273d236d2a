"""Reading "remember that …", "correction: …" and "forget that …" with no model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...language.text import fold, words
from .store import Entry
from .wording import content_words, is_first_person, is_negative, people_in, subject_of, topic_of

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
_CORRECTION = re.compile(
    r"(?:(?P<plain>correction|i was wrong|that(?:['’]s| is| was) wrong|my mistake)[,:.]"
    r"|actually,?|no,|sorry,|i meant) (?:that )?"
    r"|(?P<plain_zh>更正|纠正|糾正|我?[记記说說][错錯]了)(?:一下)?[，,：: ]*|不[对對][，,]",
    re.IGNORECASE,
)
_NOT_THE_OLD = re.compile(
    r"(?:,? (?:and )?not|,? instead of) (?P<old>[^,]+)$|[，,]而?不是(?P<old_zh>[^，,]+)$",
    re.IGNORECASE,
)
_CHANGED = re.compile(r"\bchanged to\b|改成|改为|换成")
# These only back up a model's own reading. Without one, both facts are kept, or the user is asked.
_CORRECTS = re.compile(
    r"\b(?:correct\w*|wrong|mistake|misremember\w*|actually|no longer|any ?more|instead|meant"
    r"|change[ds]?|update|fix|replace|edit|moved|outdated|falsch|korr\w+|(?:ge)?änder\w*"
    r"|stattdessen|nicht mehr|corr[ie]g\w+|faux|erreur|chang\w+|cambi\w+|equivoc\w+|sbagli\w+"
    r"|errad\w+|fout|wijzig\w*|исправ\w+)\b|^(?:no|nein|non)[,.]|, not "
    r"|更正|纠正|[记说写]错|不对|不是|不再|改|换成|搬|更新|訂正|修正|수정"
)
_ERASES = re.compile(
    r"\b(?:forget|erase|delete|remove|wipe|vergiss|vergessen|lösch\w*|oubli\w+|efface\w*"
    r"|supprim\w+|olvid\w+|borra\w*|dimentica\w*|cancella\w*|esque\w+|apag\w+|vergeet"
    r"|verwijder|zapomnij|usuń|забудь\w*|удали\w*)\b|忘[掉记了]|删[除掉]?|清除|抹掉|忘れ|잊어"
)
_NO_ORDER_TO_ERASE = re.compile(
    r"\b(?:dont|do not|never|not|i|i always|i often) (?:ever |to )?(?:forget|erase|delete|remove)"
    r"|\bforget (?:about )?it\W*$|\b(?:vergiss|vergessen) (?:es|nicht)\b|\bn ?oublie|\bno olvid"
    r"|(?:别|不要|不能|(?<![帮给替])我)(?:忘|删)"
)
_AROUND_A_NAME = content_words(
    "please hey ok okay can could would just also what told said tell memory memories fact thing "
    "everything all from remember saved note bitte dass mein meine "
    "请 帮 把 关于 条 记忆 件 事 刚才 说"
)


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


@dataclass(frozen=True, slots=True)
class Correction:
    """A sentence that says outright that something was wrong, or has changed."""

    text: str
    denied: str
    """The value that it calls wrong, if it names one."""
    is_plain: bool
    """It can be nothing but a correction, so it is worth saving even if no one fact fits."""


def read_correction(sentence: str) -> Correction | None:
    """Return the fact as it should be."""
    bare = _bare(sentence)
    if cue := _CORRECTION.match(bare):
        bare = bare[cue.end() :]
    if telling := read_remember(bare):
        bare = telling.text
        if inner := _CORRECTION.match(bare):
            cue, bare = inner, bare[inner.end() :]
    if not_the_old := _NOT_THE_OLD.search(bare):
        has_comma = not_the_old[0][0] in ",，" or "instead of" in not_the_old[0]
        not_the_old = not_the_old if has_comma else None  # "It is not red" names no new value.
    text = bare[: not_the_old.start()] if not_the_old else bare
    if not (cue or not_the_old or (telling and _CHANGED.search(fold(text)))):
        return None
    if len(words(text)) < 2 or not content_words(text) or _NO_FACT.search(fold(text)):
        return None
    denied = (not_the_old["old"] or not_the_old["old_zh"]) if not_the_old else ""
    return Correction(text, denied, bool(cue and (cue["plain"] or cue["plain_zh"])))


def corrected(correction: Correction, facts: Sequence[Entry], speaker: str) -> list[Entry]:
    """Return the facts that a correction may mean."""
    text, denied = correction.text, content_words(correction.denied)
    if is_first_person(text):
        facts = [fact for fact in facts if fact.speaker == speaker and is_first_person(fact.text)]
    facts = [fact for fact in facts if fact.text != text]
    if denied:  # The fact must have the old value, and nothing that the sentence lacks.
        said = denied | content_words(text)
        return [
            fact
            for fact in facts
            if denied < content_words(fact.text) <= said and not is_negative(fact.text)
        ]
    subject = subject_of(text)
    return [fact for fact in facts if subject and subject_of(fact.text) == subject]


def asks_to_correct(sentence: str) -> bool:
    """Return whether a sentence says that something was wrong, or has changed."""
    return bool(_CORRECTS.search(fold(sentence)) or read_correction(sentence))


def asks_to_erase(sentence: str, entry: Entry, facts: Sequence[Entry], *, is_at_hand: bool) -> bool:
    """Return whether a sentence plainly orders this memory erased, and no other.

    `is_at_hand` says that it is the one memory of the turn before, which "that" would mean.
    """
    folded = fold(sentence)
    if not _ERASES.search(folded) or _NO_ORDER_TO_ERASE.search(folded):
        return False
    if not surely_erases(sentence):
        return False
    if not (named := content_words(_ERASES.sub(" ", folded)) - _AROUND_A_NAME):
        return is_at_hand

    def fit(text: str) -> tuple[int, bool, bool]:
        found = content_words(text) - _AROUND_A_NAME
        return len(named & found), is_negative(text) == is_negative(sentence), found == named

    own = fit(entry.text)
    if 2 * own[0] <= len(named) or people_in(entry.text) - people_in(sentence):
        return False
    if not (topic_of(entry.text) - _AROUND_A_NAME) <= named and not is_first_person(entry.text):
        return False
    rivals = (fact for fact in facts if fact.digest != entry.digest and fact.text != entry.text)
    return all(fit(rival.text) < own for rival in rivals)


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
