"""Bring a turn's pictures to its model, as they are or in another model's words."""

from dataclasses import replace

from ..agent.encoding import encode
from ..agent.messages import Picture, UserMessage
from ..agent.model import Model
from ..agent.turn import Turn
from .looking import describe, seeing


class Attached:
    """A source of context. Documents are left to the window, which knows the room for them."""

    def __init__(self, model: Model | None, vision_model: Model | None) -> None:
        self._model, self._vision_model = model, vision_model

    def fixed(self, turn: Turn) -> str:
        """Add nothing."""
        return ""

    async def notes(self, turn: Turn) -> str:
        """Name or describe each picture. Later turns get these words and no more."""
        if not turn.request.attachments:
            return ""
        turn.outside = True
        if not (pictures := tuple(a for a in turn.request.attachments if isinstance(a, Picture))):
            return ""
        names = ", ".join(encode(picture.name) for picture in pictures)
        said = turn.messages[0]
        assert isinstance(said, UserMessage)
        if (model := seeing(self._model, self._vision_model)) is None:
            turn.failure = "cannot_see"
            return f"Pictures attached, which no model could see: {names}"
        if model is self._model:
            turn.messages[0] = replace(said, pictures=pictures)
            return f"Pictures attached, in order, shown during this turn only: {names}"
        words, usage = await describe(model, pictures, said.text)
        turn.usage += usage
        return words
