"""Put calls together from deltas, which every server cuts and labels in its own way."""

import json
from dataclasses import dataclass, field

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError
from ..arguments import read_arguments
from ..reply import MAX_CALLS
from ..wire import as_object, as_text

_STANDARD_FIELDS = frozenset({"index", "id", "type", "function"})


@dataclass(slots=True)
class Draft:
    """A call that is still arriving."""

    index: object
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        """Return whether the arguments are a finished object."""
        return self.arguments.rstrip().endswith("}") and read_arguments(self.arguments) is not None


def add_delta(drafts: list[Draft], delta: Json) -> list[object]:
    """Continue one of `drafts` or begin another, and return the values that were added."""
    function = as_object(delta.get("function"))
    index, call_id, name = delta.get("index"), as_text(delta.get("id")), function.get("name")
    name = as_text(name).strip()
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    extra = {key: value for key, value in delta.items() if value and key not in _STANDARD_FIELDS}

    added: list[object] = [arguments, extra or ""]
    draft = _continued(drafts, index, call_id, name, arguments)
    if draft is None:
        if not (call_id or name or arguments):
            return []
        if len(drafts) >= MAX_CALLS:
            raise ModelError(Fault.SERVER, f"the reply has more than {MAX_CALLS} calls")
        drafts.append(draft := Draft(index))
        added.append(index)
    added += ["" if draft.id else call_id, "" if name == draft.name else name]
    draft.id = draft.id or call_id  # An empty field never overwrites.
    draft.name = name if name.startswith(draft.name) else draft.name + name
    draft.extra |= extra
    if draft.arguments == "{}" and arguments.strip():  # It only held the place.
        draft.arguments = arguments
    elif not (arguments in (draft.arguments, "{}") and draft.whole):  # Some repeat it at the end.
        draft.arguments += arguments
    return added


def _continued(
    drafts: list[Draft], index: object, call_id: str, name: str, arguments: str
) -> Draft | None:
    peers = [draft for draft in drafts if index is None or draft.index == index]
    if not peers:
        return None
    draft = next((peer for peer in reversed(peers) if call_id and peer.id == call_id), peers[-1])
    if call_id and draft.id and call_id != draft.id:
        # A few servers make up an id for each fragment, but those keep the index and omit the name.
        return None if name or index is None else draft
    if name and draft.name and draft.whole:
        # Others give all their calls one index and one id, or none.
        anew = arguments.lstrip().startswith("{") and draft.arguments not in (arguments, "{}")
        if anew or name != draft.name:
            return None
    return draft
