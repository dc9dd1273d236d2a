"""The entry point: reads the flags and settings, runs a command, and returns the exit status."""

import asyncio
import io
import os
import sys
from argparse import Namespace

from .commands import ask, list_receipts, reconcile
from .connection import Server
from .errors import ClientError, Exit
from .flags import read_flags
from .repl import Repl
from .settings import read_settings
from .terminal import Screen, default_history, escaped_json, without_tokens


def main(argv: list[str] | None = None) -> int:
    """Run `achai`."""
    _set_up_streams()
    screen, flags = Screen(), None
    try:
        flags = read_flags(argv)
        screen = Screen(debug=flags.debug)
        settings = read_settings(flags.url, flags.token, flags.ca_file, flags.env_file)
        screen.token = settings.token
        return _run(Server(settings, screen), flags)
    except ClientError as err:
        screen.error(err)
        if flags and flags.json:
            screen.line(
                escaped_json({"error": {"code": err.code, "message": without_tokens(str(err))}})
            )
        return err.status
    except KeyboardInterrupt, asyncio.CancelledError, EOFError:
        screen.end_line()
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # As with `| head`. Python would complain of it again when it flushes on leaving.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.INTERRUPTED


def _run(server: Server, flags: Namespace) -> Exit:
    match flags.command:
        case "ask":
            return ask(server, flags)
        case "receipts":
            return asyncio.run(list_receipts(server, flags))
        case "reconcile":
            return asyncio.run(reconcile(server, flags))
    return Repl(server, flags.agent, flags.conversation_id).run(flags.history or default_history())


def _set_up_streams() -> None:
    """Keep a character that the terminal lacks from ending a turn. Pipes carry UTF-8."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
