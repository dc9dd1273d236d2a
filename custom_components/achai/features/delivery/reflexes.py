"""The reflex for "tell Ann I'm late", read with each language's `message_sentences.toml`."""

from collections.abc import Iterator

from homeassistant.core import HomeAssistant

from ...agent.messages import Call
from ...agent.phrasebook import phrasebook_for
from ...agent.turn import Match, Turn
from ...reflex.parser import LONGEST_SENTENCE
from ..base.messages import Recipient
from ..base.protocols import Delivery
from ..base.recipients import (
    PATTERNS,
    Addressee,
    addressee,
    answered_recipient,
    checked,
    is_for_a_device,
    name_ends,
    recipient_arguments,
)
from ..base.sentences import Said, open_question
from .tools import TELL


class TellReflex:
    """Sends only to a name that is known, and asks about any other."""

    def __init__(self, hass: HomeAssistant, delivery: Delivery) -> None:
        self._hass, self._delivery = hass, delivery

    async def __call__(self, turn: Turn) -> Match | None:
        """Return the call that sends a message, a question, or nothing if it is no message."""
        request = turn.request
        if len(request.text) > LONGEST_SENTENCE:
            return None
        if read := await self._read(request.text, request.language):
            whom, text, is_clear = read
            if whom.to:
                return _sending(whom.to, text)
            return Match(reply=lambda _: whom.question, sure=is_clear)
        if (before := open_question(turn)) and (
            read := await self._read(before[0], request.language)
        ):
            whom, text, _ = read
            if whom.question == before[1] and (
                to := await answered_recipient(self._delivery, whom, request.text)
            ):
                return _sending(to, text)
        return None

    async def _read(self, sentence: str, language: str) -> tuple[Addressee, str, bool] | None:
        """Return whom a message is for, its words, and whether it is surely a message."""
        if not PATTERNS().cue.search(sentence.lower()):
            return None
        language = phrasebook_for(sentence, language).language
        said = Said.of(sentence).trimmed(PATTERNS()["filler"])
        if PATTERNS().search("not_a_message", said.folded):
            return None
        marked, guessed = dict(_marked(said)), dict(_guessed(said))
        found = [
            (whom, texts[whom.name], texts is marked)
            for texts in (marked, guessed)
            if (whom := await addressee(self._hass, self._delivery, list(texts), language))
        ]
        if not found:
            return None
        whom, text, is_marked = min(found, key=lambda reading: reading[0].is_unknown)
        if PATTERNS().search("not_words", text.folded) or is_for_a_device(whom, text.folded):
            return None
        if whom.is_unknown and PATTERNS().search("for_a_thing", said.folded):
            return None
        is_clear = is_marked and whom.name[0].isupper() and PATTERNS().matches("clear", said.folded)
        words = text.trimmed(PATTERNS()["before_words"]).text
        if not words:
            return None
        whom = checked(whom, words, language, is_marked=is_marked)
        if whom.likely:  # A model may read it better, but a capital is most likely a surname.
            return whom, words, words[0].isupper()
        return whom, words, is_clear or not whom.is_unknown


def _marked(said: Said) -> Iterator[tuple[str, Said]]:
    """Yield the names and words of the sentences that show where the name ends."""
    for pattern in PATTERNS()["message"]:
        if match := pattern.fullmatch(said.folded):
            yield said.group(match, "who").text, said.group(match, "text")


def _guessed(said: Said) -> Iterator[tuple[str, Said]]:
    """Yield each way to split a name from words that follow it with nothing between."""
    for pattern in PATTERNS()["unmarked_message"]:
        if match := pattern.fullmatch(said.folded):
            rest = said.group(match, "rest")
            for end, start in name_ends(rest.folded):
                if PATTERNS().matches("statement", (text := rest.part(start)).folded):
                    yield rest.text[:end], text


def _sending(to: Recipient, text: str) -> Match:
    return Match((Call(TELL, {"text": text} | recipient_arguments(to)),))
