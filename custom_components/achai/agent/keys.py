"""Keep keys out of what a server says back."""

import re
from collections.abc import Iterable

HIDDEN = "[hidden]"

_SHORTEST_ANYWHERE = 8


def without_keys(text: str, keys: Iterable[str | None]) -> str:
    """Hide each key. Do this before cutting the text, or half a key may remain."""
    for key in filter(None, keys):
        if len(key) >= _SHORTEST_ANYWHERE:
            text = text.replace(key, HIDDEN)
        else:  # A key such as "x" must not riddle every word. Chinese has no spaces around it.
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", HIDDEN, text, flags=re.ASCII)
    return text
