"""A turn's events, as they are shown."""

from . import Json
from .screen import Screen, Style, exact, one_line
from .words import say

_LONGEST = 160


class Transcript:
    """Shows one turn. Unless it streams, stdout gets the final reply and nothing else."""

    def __init__(self, screen: Screen, *, stream: bool) -> None:
        self._screen, self._stream = screen, stream
        self._streamed = ""
        self._thinking = False

    def show(self, event: Json) -> None:
        """Show an event. One of a kind that a later release adds is passed over."""
        match event["type"]:
            case "thinking" if self._stream and not self._thinking:
                self._screen.note(say("thinking"))
            case "text" if self._stream:
                text = event["text"] if self._streamed else event["text"].lstrip()
                self._streamed += text
                self._screen.write(text)
            case "break":
                self._streamed = ""
                self._screen.end_line()
            case "call":
                self._streamed = ""
                call = f"{event['tool']} {exact(event['arguments'])}"
                self._screen.note(f"  ▸ {one_line(call, _LONGEST)}")
            case "result":
                mark, style = ("✗", Style.RED) if event["error"] else ("◂", Style.FAINT)
                result = f"{event['tool']} {exact(event['data'])}"
                self._screen.note(f"  {mark} {one_line(result, _LONGEST)}", style)
        self._thinking = event["type"] == "thinking"

    def finish(self, answer: Json) -> None:
        """Show the reply, unless it has streamed."""
        if "".join(answer["speech"].split()) not in "".join(self._streamed.split()):
            self._screen.line(answer["speech"])
        self._screen.end_line()
        if answer.get("replayed"):
            self._screen.note(say("replayed"))
