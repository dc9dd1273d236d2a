"""Shows a turn while it runs, then asks the user about any call that waits for approval."""

import asyncio
from dataclasses import dataclass

from . import Json
from .chat import Chat
from .terminal import Screen, Style, answer_to, escaped_json, is_attended, one_line
from .words import answers, say


@dataclass(frozen=True, slots=True)
class Dialogue:
    """Runs turns for a person at a terminal. Each method returns the answer after approvals."""

    screen: Screen
    chat: Chat
    is_admin: bool
    stream: bool

    def ask(self, **fields: object) -> Json:
        """Send a message."""
        return self._approvals(self._turn(**fields))

    def undo(self) -> Json:
        """Undo the last change."""
        return self._approvals(self._shown(asyncio.run(self.chat.undo())))

    def _turn(self, **fields: object) -> Json:
        transcript = Transcript(self.screen, stream=self.stream)
        answer = asyncio.run(self.chat.ask(transcript.show, **fields))
        transcript.finish(answer)
        return answer

    def _shown(self, answer: Json) -> Json:
        Transcript(self.screen, stream=False).finish(answer)
        return answer

    def _approvals(self, answer: Json) -> Json:
        while waiting := [r for r in answer["receipts"] if r["status"] == "waiting"]:
            approval_id = answer.get("approval_id") or waiting[0]["approval_id"]
            for_admin = any(receipt["level"] == "admin" for receipt in waiting)
            self.screen.note(say("waits_admin" if for_admin else "waits_you"), Style.YELLOW)
            for receipt in waiting:
                self._show_call(receipt)
            if not is_attended() or self.chat.stopped or (for_admin and not self.is_admin):
                hint = "ask_an_admin" if for_admin else "say_yes"
                ids = {"conversation_id": self.chat.conversation_id, "agent": self.chat.agent_id}
                self.screen.note(say(hint, approval_id=approval_id, **ids))
                break
            try:
                approve = _ask_approval()
            except EOFError, KeyboardInterrupt:
                self.screen.line("")
                self._settle(approval_id, for_admin, approve=False)
                raise
            answer = self._settle(approval_id, for_admin, approve=approve)
        return answer

    def _show_call(self, receipt: Json) -> None:
        """Show the whole call, however long, because the user is approving exactly this."""
        call = f"{one_line(receipt['tool'])} {escaped_json(receipt['arguments'])}"
        self.screen.note(f"  {call}", Style.PLAIN)
        for effect in receipt["effects"]:
            self.screen.note(f"    {one_line(effect['action'])}: {one_line(effect['target'])}")

    def _settle(self, approval_id: str, for_admin: bool, *, approve: bool) -> Json:
        if for_admin:
            return self._shown(asyncio.run(self.chat.settle(approval_id, approve=approve)))
        return self._turn(approval_id=approval_id, approve=approve)


def _ask_approval() -> bool:
    yes, no = answers("yes"), answers("no")
    while (typed := answer_to(say("approve"))) and typed not in yes | no:
        pass
    return typed in yes


_LONGEST = 160


class Transcript:
    """Shows one turn. Unless it streams, stdout gets the final reply and nothing else."""

    def __init__(self, screen: Screen, *, stream: bool) -> None:
        self._screen, self._stream = screen, stream
        self._streamed = ""
        self._thinking = False

    def show(self, event: Json) -> None:
        """Show an event. Unknown types, from a newer server, are ignored."""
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
                call = f"{event['tool']} {escaped_json(event['arguments'])}"
                self._screen.note(f"  ▸ {one_line(call, _LONGEST)}")
            case "result":
                mark, style = ("✗", Style.RED) if event["error"] else ("◂", Style.FAINT)
                result = f"{event['tool']} {escaped_json(event['data'])}"
                self._screen.note(f"  {mark} {one_line(result, _LONGEST)}", style)
        self._thinking = event["type"] == "thinking"

    def finish(self, answer: Json) -> None:
        """Show the reply, unless it has streamed."""
        if "".join(answer["speech"].split()) not in "".join(self._streamed.split()):
            self._screen.line(answer["speech"])
        self._screen.end_line()
        if answer.get("replayed"):
            self._screen.note(say("replayed"))
