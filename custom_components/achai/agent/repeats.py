"""Detect calls that would repeat an effect, within a turn or when a turn is regenerated."""

from collections.abc import Sequence

from homeassistant.core import valid_entity_id

from .effects import Effect, Level, Observed, same_effects
from .encoding import Json, plain
from .messages import AssistantMessage, Call, ToolMessage
from .phrasebook import ENGLISH
from .receipts import Receipt, ReceiptStatus
from .storage import Replaced
from .tool import Result, ToolError, opaque_effects
from .turn import Turn

DONE_IN_TURN = "This was already dealt with in this turn, and is not repeated."

_NOT_DONE = (None, Observed.FAILED, Observed.UNAVAILABLE)
_RELATIVE = ("turn_up", "turn_down")
_MOST_TOLD = 20
_MOST_ALIKE = 2
_REPEATED = {"status": "Not repeated."}


class RepeatError(ToolError):
    """A model has made one call too often. It is an error only if that call was."""

    def __init__(self, earlier: ToolMessage) -> None:
        message = "You have made this call already. Do not repeat it: answer the user now."
        super().__init__(message)
        if not earlier.error:
            self.result = Result(_REPEATED | {"note": message})


def repeated(turn: Turn, call: Call) -> ToolMessage | None:
    """Return an earlier result of this same call, if making it once more cannot be meant.

    A device is commanded as often as the sentence may ask for, or again after another command.
    Any other call is made until it has had the same result in two rounds.
    """
    results = {m.call_id: m for m in turn.messages if isinstance(m, ToolMessage)}
    acting = {receipt.tool for receipt in turn.calls.receipts.values()}
    rounds = [m.calls for m in turn.messages if isinstance(m, AssistantMessage)]
    commands: list[ToolMessage] = []
    others: dict[int, ToolMessage] = {}
    for at, made in ((at, made) for at, calls in enumerate(rounds) for made in calls):
        if (result := results.get(made.id)) is None or _REPEATED.items() <= result.data.items():
            continue
        is_command = not result.error and any(tool.endswith(made.tool) for tool in acting)
        if (made.tool, made.arguments) != (call.tool, call.arguments):
            if is_command:
                commands, others = [] if turn.gist.times > 1 else commands, {}
        elif is_command and any(map(valid_entity_id, result.targets)):
            commands.append(result)
        else:
            others[at] = result
    if len(commands) >= turn.gist.times:
        return commands[-1]
    last = [*others.values()][-_MOST_ALIKE:]
    is_stuck = len(last) == _MOST_ALIKE and (
        last[0].data == last[1].data or last[0].error & last[1].error
    )
    return last[-1] if is_stuck else None


def done_in_turn(turn: Turn, tool: str, arguments: Json, effects: tuple[Effect, ...]) -> bool:
    """Return whether this repeats a call that needed approval, or that may have run.

    An ordinary call that succeeded can be repeated, as "next track" twice is meant.
    """
    # Effects with no data and no entity, such as saving a memory, cannot be told apart.
    comparable = any(effect.data or effect.target != tool for effect in effects)
    return any(
        (earlier.tool, earlier.arguments) == (tool, plain(arguments))
        or (comparable and same_effects(earlier.effects, effects))
        for earlier in turn.calls.receipts.values()
        if _happens_once(turn, earlier)
    )


def done_before(replaced: Replaced, tool: str, arguments: Json, effects: Sequence[Effect]) -> bool:
    """Return whether a replaced turn did any part of this call, or may have."""
    if tool in replaced.unrecorded:
        return True
    call = (tool, plain(arguments))
    for receipt in filter(_may_have_run, replaced.receipts):
        if (receipt.tool, receipt.arguments) == call:
            return True
        if not replaced.edited and receipt.tool == tool and not (effects and receipt.effects):
            return True
        for old in _effects_of(receipt):
            if any(_alike(old, new, tool, edited=replaced.edited) for new in effects):
                return True
    return False


def note_for_model(replaced: Replaced, *, values: bool) -> str:
    """Say what the replaced turns did. The note is stored: pass `values` only if they are kept."""
    effects = [
        effect
        for receipt in filter(_may_have_run, replaced.receipts)
        for effect in _effects_of(receipt) or opaque_effects(receipt.tool, "", {}, Level.ALLOW)
    ]
    if not effects:
        return ""
    return (
        "This message is being answered again. An earlier answer already made the calls to "
        f"{ENGLISH.intention(effects[-_MOST_TOLD:], values=values)}. Do not repeat them."
    )


def _happens_once(turn: Turn, receipt: Receipt) -> bool:
    if receipt.status is ReceiptStatus.FAILED:
        return False
    guarded = receipt.level is not Level.ALLOW or bool(receipt.approval_id)
    return (
        guarded
        or receipt.id in turn.calls.before_fallback
        or receipt.status is ReceiptStatus.UNKNOWN
    )


def _may_have_run(receipt: Receipt) -> bool:
    return receipt.status is not ReceiptStatus.FAILED or bool(_effects_of(receipt))


def _effects_of(receipt: Receipt) -> list[Effect]:
    failed = receipt.status is ReceiptStatus.FAILED
    return [e for e in receipt.effects if not failed or e.observed not in _NOT_DONE]


def _alike(old: Effect, new: Effect, tool: str, *, edited: bool) -> bool:
    if (old.target, old.action) != (new.target, new.action):
        return False
    # The same words may come out as other values: "brighter" does, and a model rewords.
    if not edited or (old.verb == new.verb and new.verb in _RELATIVE):
        return True
    # Effects with no data and no entity, such as saving a memory, cannot be told apart.
    return old.data == new.data and bool(new.data or new.target != tool)
