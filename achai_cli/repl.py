"""The interactive chat that `achai` opens when it is given no command."""

import asyncio
from contextlib import suppress
from pathlib import Path

from . import Json
from .chat import Chat, label, list_agents, new_id
from .commands import receipt_line
from .connection import Server
from .dialogue import Dialogue
from .errors import ClientError, DroppedError, Exit
from .terminal import Prompt, Style, is_attended
from .words import say


class Repl:
    """Reads lines until Ctrl-D. No error ends it once it has begun."""

    def __init__(self, server: Server, agent: str | None, conversation_id: str | None) -> None:
        self._server, self._screen = server, server.screen
        self._agents = asyncio.run(list_agents(server))
        self._open(self._agents.named(agent), conversation_id)

    def run(self, history: Path) -> Exit:
        """Chat until the input ends. With piped input, return the status of the last failure."""
        prompt, status = Prompt(self._screen, history), Exit.DONE
        if is_attended():
            self._screen.note(say("welcome"))
        while True:
            try:
                if (line := prompt.read()) in ("/quit", "/exit"):
                    break
                request_id = new_id()
                status = self._run_line(line, request_id) or status
                if line.startswith("/") or request_id in self._dialogue.chat.without_code:
                    prompt.save()
            except EOFError:
                if is_attended():
                    self._screen.line("")
                break
            except KeyboardInterrupt, asyncio.CancelledError:
                if not is_attended():
                    raise
                self._screen.line("")
        return Exit.DONE if is_attended() else status

    def _run_line(self, line: str, request_id: str) -> Exit:
        try:
            answer = self._dispatch(line, request_id)
        except ClientError as err:
            self._screen.error(err)
            if isinstance(err, DroppedError):
                self._recover()
            return err.status
        if self._dialogue.chat.stopped and not is_attended():
            raise KeyboardInterrupt
        if answer is None or answer["status"] == "needs_approval":  # The next line can say yes.
            return Exit.DONE
        return Exit[answer["status"].upper()]

    def _dispatch(self, line: str, request_id: str) -> Json | None:
        match line.split(maxsplit=1):
            case []:
                pass
            case ["/new"]:
                self._open(self._agent, None)
            case ["/agent"]:
                self._agents = asyncio.run(list_agents(self._server))
                for agent in self._agents.listed:
                    mark = "*" if agent["agent_id"] == self._agent["agent_id"] else " "
                    self._screen.line(f"{mark} {label(agent)}")
            case ["/agent", name]:
                self._agents = asyncio.run(list_agents(self._server))
                self._open(self._agents.named(name), None)
            case ["/undo"]:
                return self._dialogue.undo()
            case [word, *_] if word.startswith("/") and word.count("/") == 1:
                self._screen.note(say("commands"), Style.PLAIN)
            case _:
                return self._dialogue.ask(text=line, request_id=request_id)
        return None

    def _open(self, agent: Json, conversation_id: str | None) -> None:
        chat = Chat(self._server, agent["agent_id"], conversation_id)
        self._agent = agent
        self._dialogue = Dialogue(self._screen, chat, self._agents.is_admin, stream=True)
        self._screen.note(say("opened", agent=label(agent), conversation_id=chat.conversation_id))
        if not agent["has_model"]:
            self._screen.note(say("no_model"))

    def _recover(self) -> None:
        self._screen.note(say("reconnecting"))
        receipts = None
        with suppress(KeyboardInterrupt):
            receipts = asyncio.run(self._dialogue.chat.recover())
        if receipts is None:
            self._screen.note(say("not_recovered"), Style.YELLOW)
            return
        self._screen.note(say("recovered" if receipts else "recovered_idle"), Style.YELLOW)
        for receipt in receipts:
            self._screen.note(f"  {receipt_line(receipt)}", Style.PLAIN)
