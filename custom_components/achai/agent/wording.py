"""What a receipt does, in words, for chats, Activity and the logbook."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from homeassistant.core import HomeAssistant, valid_entity_id

from ..language import table, translate
from .effects import Effect
from .encoding import Json
from .phrasebook import phrasebook_in
from .receipts import Receipt, ReceiptStatus

_RUNNABLE = ("automation.", "scene.", "script.")
_CHANGE = "time__change"


def effect_lines(receipt: Receipt, language: str) -> list[str]:
    """Return a line for each effect, such as "Unlock Front Door"."""
    lines = (
        _clauses(receipt.tool, effects, receipt.arguments, language, done=False)[0]
        for effects in [[effect] for effect in receipt.effects] or [[]]
    )
    return [*dict.fromkeys(map(_capitalised, lines))]


def summary(receipt: Receipt, language: str) -> str:
    """Say what was done, or for a call that did not succeed, what it was to do."""
    done = receipt.status is ReceiptStatus.SUCCEEDED
    return _capitalised(deed(receipt.tool, receipt.effects, receipt.arguments, language, done=done))


def deed(
    tool: str, effects: Sequence[Effect], arguments: Json, language: str, *, done: bool
) -> str:
    """Return "unlock Front Door", or if it is `done`, "Unlocked the Front Door"."""
    clauses, phrases = _clauses(tool, effects, arguments, language, done), phrasebook_in(language)
    if not done:
        return phrases.join(clauses, "then")
    return str(table(language, "receipts")["between"].join(clauses))


async def user_names(hass: HomeAssistant) -> dict[str, str | None]:
    """Return each user's name, by id."""
    return {user.id: user.name for user in await hass.auth.async_get_users()}


def verdict_line(verdict: str, users: Mapping[str, str | None], language: str) -> str:
    """Return "Approved by Alex", given a receipt's `verdict`."""
    outcome, has_id, user_id = verdict.partition(":")
    nameless = "an_automation" if has_id and not user_id else "an_admin"
    name = users.get(user_id) or translate("receipts", nameless, language)
    return translate("receipts", f"verdict_{outcome}", language, name=name)


def _clauses(
    tool: str, effects: Sequence[Effect], arguments: Json, language: str, done: bool
) -> list[str]:
    words, phrases = table(language, "receipts"), phrasebook_in(language)
    deeds, form = words["deeds"], "did" if done else "do"
    if not effects:
        return [deeds.get(tool, deeds["use"])[form].format(names=tool)]
    by_verb: list[Effect] = []
    by_deed: dict[str, list[Effect]] = {}
    for effect in effects:
        if key := _deed_of(tool, effect, deeds):
            by_deed.setdefault(key, []).append(effect)
        elif effect.verb == "tell":  # The words of a message are only in the arguments.
            by_verb.append(replace(effect, value=str(arguments.get("text") or "…")))
        else:
            by_verb.append(effect)
    clauses = []
    if report := done and phrases.report(by_verb).rstrip(".。"):
        details = (e.value for e in by_verb if e.verb == "run_with")  # Aloud they are left out.
        clauses.append(_detailed(report, details, words))
    elif by_verb:
        clauses.append(phrases.intention(replace(e, observed=None) for e in by_verb))
    given = arguments.get("text") or arguments.get("label")
    for key, group in by_deed.items():
        what = deeds[key][form].format(names=phrases.join([*dict.fromkeys(e.name for e in group)]))
        quoted = words["quoted"].format(words=given) if given and key != "control" else ""
        clauses.append(_detailed(what, (*(e.value for e in group), quoted), words))
    return clauses


def _deed_of(tool: str, effect: Effect, deeds: Json) -> str | None:
    """Return the key under `[deeds]` for an effect whose verb would say too little, or mislead."""
    if tool == _CHANGE:
        return tool
    if effect.action in deeds and effect.verb != "put_back":
        return effect.action
    is_device = valid_entity_id(effect.target) and not effect.target.startswith(_RUNNABLE)
    return "control" if is_device and effect.verb == "run" else None  # As blanking leaves it.


def _detailed(what: str, details: Iterable[str], words: Json) -> str:
    joined = words["between"].join(dict.fromkeys(filter(None, details)))
    return str(words["detailed"].format(what=what, details=joined)) if joined else what


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
