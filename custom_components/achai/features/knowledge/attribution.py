"""Tell which passages a reply rests on, and which of them it names. All of this blocks.

A model cannot be trusted to say so. The evidence is the words and numbers of the reply that stand
in a passage, and that the model could not have had from the question or from anything else.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from ...language import FALLBACK, LANGUAGES, tables
from ...language.text import HAN, WORD, has_han, singular, without_accents
from ...search.terms import normal

MOST_SOURCES = 3

_LONGEST_REPLY = 6000
_STEM = 5
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(r"[,;:](?!\d)|[，；：]")
_NUMBERING = re.compile(r"^\W*\d{1,2}[.)、]\s", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_HAN_RUN = re.compile(f"[{HAN}]+")
_ENDING = re.compile(r"(?<=...)(ing|ed|e)$")
_SUFFIX = re.compile(r"\.(pdf|docx|pptx|xlsx|[ct]sv|html?|md|txt|json|ya?ml)\Z", re.IGNORECASE)
_SET_OFF = '["“”„«»《》「」*`(\\[]'


@dataclass(frozen=True, slots=True)
class Quote:
    """A passage as the model was shown it."""

    title: str
    chunk: int
    text: str
    page: int | None = None
    heading: str = ""
    query: str | None = None
    """What it was looked up with in this turn. None if it is from an earlier one."""

    @property
    def section(self) -> str:
        """Return the innermost heading."""
        return self.heading.rpartition(" > ")[2]


@dataclass(frozen=True, slots=True)
class Use:
    """A passage that a reply rests on, and what the reply itself says of where it is."""

    quote: Quote
    names_title: bool
    names_place: bool


@dataclass(frozen=True, slots=True)
class _Words:
    """What is listened for, in all languages, as a model may reply in any."""

    stop_words: dict[str, frozenset[str]]
    unfound: re.Pattern[str]
    document: re.Pattern[str]
    pages: re.Pattern[str]
    verdict: re.Pattern[str]
    particles: re.Pattern[str]


@cache
def _words() -> _Words:
    lists = [table["words"] for table in tables("knowledge").values()]

    def any_of(key: str) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{each[key]})" for each in lists if key in each))

    stop_words = {
        code: frozenset(normal(table["stop_words"]).split())
        for code, table in tables("search_words", LANGUAGES).items()
        if table.get("stop_words")
    }
    return _Words(
        stop_words, *map(any_of, ("unfound", "document", "pages", "verdict", "particles"))
    )


def language_of(text: str, expected: str = "") -> str:
    """Return a text's language by its script and stop words, or in doubt the expected one."""
    found = WORD.findall(normal(text))
    if sum(map(has_han, found)) * 2 > len(found):
        return expected if expected and expected not in LANGUAGES else "zh"
    counts = {code: len(stop.intersection(found)) for code, stop in _words().stop_words.items()}
    best = max(counts, key=counts.__getitem__)
    is_clear = counts[best] >= counts.get(expected, 0) + 2
    return best if is_clear and (not expected or expected in LANGUAGES) else expected


def bare_title(title: str) -> str:
    """Return a file's name as it is said: "boiler manual" for "boiler_manual.pdf"."""
    return _SUFFIX.sub("", title).replace("_", " ").strip() or title


def passages_used(
    reply: str, language: str, question: str, other: str, quotes: Sequence[Quote]
) -> list[Use]:
    """Return what a reply rests on. `other` is all else that the model was given in its turn."""
    words, reply = _words(), _NUMBERING.sub("", reply[:_LONGEST_REPLY])
    sentences = [normal(s).strip() for s in _SENTENCE_END.split(reply) if s.strip()]
    clauses = [c for s in sentences if not s.endswith("?") for c in _CLAUSE_END.split(s)]
    statements = [words.pages.sub(" ", c) for c in clauses if not words.unfound.search(c)]
    denies = len(statements) < len(clauses)
    if statements and words.verdict.fullmatch(statements[0].strip(" .!。*")):
        statements[0] = ""
    said = [_terms(words.document.sub(" ", statement), language) for statement in statements]
    asked = _terms(" ".join([question, *(quote.query or "" for quote in quotes)]), language)
    titles = _terms(" ".join({bare_title(quote.title) for quote in quotes}), language)
    own = [terms - asked - titles for terms in said]
    given = _terms(other, language)
    held = {quote: _terms(f"{quote.heading}\n{quote.text}", language) for quote in quotes}
    # Of two that fit equally, the one about the question wins, and then the one found first.
    held = dict(sorted(held.items(), key=lambda each: -_weight(each[1] & asked)))
    new = [terms - given for terms in own]

    used = _by_wording(new, held, asked, language, share=0.6 if denies else 0.4)
    if not used and statements and not denies:
        fresh = {quote: terms for quote, terms in held.items() if quote.query is not None}
        used = _by_subject(set().union(*own), set().union(*new), fresh, language)
    uses = [_use(quote, sentences) for quote in used]
    if not uses and not denies:  # The model's own word for it, if it was shown that page.
        named = (_use(quote, sentences) for quote in held if quote.page)
        uses = [use for use in named if use.names_title and use.names_place]
    return uses[:MOST_SOURCES]


def _by_wording(
    clauses: list[set[str]], quotes: Iterable[Quote], asked: set[str], language: str, share: float
) -> list[Quote]:
    """Pick the passage that explains most of the reply, then the best for the rest, and so on."""
    spans = {quote: _spans(quote, language) for quote in quotes}
    used: list[Quote] = []
    explained: set[str] = set()
    whole = _weight(set().union(*clauses))

    def support(quote: Quote) -> set[str]:
        """Return what it shares with the clauses of which one of its spans has a good part."""
        found: set[str] = set()
        for clause in clauses:
            shared = max(((clause & span) - explained for span in spans[quote]), key=_weight)
            if _weight(shared) >= max(share * _weight(clause), min(2, _weight(clause))):
                found |= shared
        return found

    def least(quote: Quote) -> float:
        """Return the support that it needs. In a short reply, two words may do."""
        is_off_subject = all(map(asked.isdisjoint, spans[quote]))
        doubt = is_off_subject + (quote.query is None or bool(used)) / 2
        return min(max(2, whole / 4), 4) + doubt

    while len(used) < MOST_SOURCES:
        fitting = {q: found for q in spans if _weight(found := support(q)) >= least(q)}
        if not fitting:
            break
        used.append(max(fitting, key=lambda quote: _weight(fitting[quote])))
        explained.update(*spans[used[-1]])
    return used


def _spans(quote: Quote, language: str) -> list[set[str]]:
    """Return the terms of each two sentences in a row. Words shared by chance lie further apart."""
    parts = [_terms(part, language) for part in _SENTENCE_END.split(quote.text) if part.strip()]
    heading = _terms(quote.heading, language)
    return [heading | first | second for first, second in pairwise([set(), *parts, set()])]


def _by_subject(
    own: set[str], new: set[str], fresh: dict[Quote, set[str]], language: str
) -> list[Quote]:
    """Find the one passage behind a reply that is very short, or translated from it."""
    numbers = {term for term in new if term[0].isdigit()}
    for quote, terms in sorted(fresh.items(), key=lambda each: -_weight(each[1] & new)):
        if new and _weight(new & terms) * 2 >= _weight(new):  # "Five years."
            return [quote]
        written_in = language_of(quote.text)
        sought = _terms(quote.query or "", written_in or language)
        fits = bool(sought) and _weight(sought & (terms | _terms(quote.title, language))) * 3 >= (
            _weight(sought) * 2
        )
        if not own and fits:  # "Yes, it can."
            return [quote]
        is_translated = written_in not in ("", language) and _weight(new) * 2 >= _weight(own)
        if is_translated and numbers <= terms and (fits or len(numbers) > 1):
            return [quote]
    return []


def _use(quote: Quote, sentences: Sequence[str]) -> Use:
    """See what the reply names. "The boiler manual" names a file "Boiler", "the boiler" not."""
    words, whole = _words(), " ".join(sentences)
    pages = {int(n) for m in words.pages.finditer(whole) for n in re.findall(r"\d{1,6}", m[0])}
    title = _phrase(bare_title(quote.title))
    names_title = any(
        re.search(title, sentence)
        and (
            quote.page in pages
            or words.document.search(sentence)
            or re.search(rf"{_SET_OFF}\s?{title}|{title}\.[a-z]{{2,4}}\b", sentence)
        )
        for sentence in sentences
    )
    if quote.page:
        return Use(quote, names_title, quote.page in pages)
    is_whole = normal(quote.section) in ("", normal(bare_title(quote.title)))
    names_section = names_title and bool(re.search(_phrase(quote.section), whole))
    return Use(quote, names_title, is_whole or names_section)


def _phrase(text: str) -> str:
    """Return a pattern for a text's words, whatever stands between them."""
    found = WORD.findall(normal(text)) or [normal(text)]
    return r"(?<![a-z\d])" + r"[\W_]*".join(map(re.escape, found)) + r"(?![a-z\d])"


def _terms(text: str, language: str) -> set[str]:
    """Return numbers, the starts of words that are no stop words, and pairs of Chinese."""
    words, text = _words(), _DECIMAL_COMMA.sub(".", normal(text))
    stop = words.stop_words[FALLBACK] | words.stop_words.get(language, frozenset())
    runs = _HAN_RUN.findall(words.particles.sub(" ", text))
    return {a + b for run in runs for a, b in pairwise(run)} | {
        word if word[0].isdigit() else _ENDING.sub("", singular(without_accents(word)))[:_STEM]
        for word in WORD.findall(text)
        if word[0].isdigit() or (len(word) > 1 and word not in stop)
    }


def _weight(terms: Iterable[str]) -> float:
    """Count words. A number tells more than one, and a Chinese word makes about two pairs."""
    return sum(1.5 if term[0].isdigit() else 0.6 if has_han(term) else 1 for term in terms)
