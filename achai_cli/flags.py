"""The command line."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .commands import OUTCOMES, STATUSES
from .errors import ClientError, Exit
from .words import say

_DEFAULTS = dict.fromkeys(("url", "token", "ca_file", "env_file", "agent", "conversation_id"))


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Raise instead of printing, so that a token in the message is hidden first."""
        raise ClientError(Exit.USAGE, "bad_flags", message=message, command=self.prog)


def read_flags(argv: list[str] | None) -> Namespace:
    """Parse the command line."""
    return build_parser().parse_args(argv, Namespace(**_DEFAULTS, debug=False, json=False))


def build_parser() -> ArgumentParser:
    """Return the parser. The shared flags may stand before or after the command."""
    # With a default of its own, a command's parser would overwrite what came before the command.
    shared = _Parser(add_help=False, argument_default=SUPPRESS)
    shared.add_argument("--url", help=say("help_url"))
    shared.add_argument("--token", help=say("help_token"))
    shared.add_argument("--ca-file", metavar="FILE", help=say("help_ca_file"))
    shared.add_argument("--env-file", metavar="FILE", type=Path, help=say("help_env_file"))
    shared.add_argument("--debug", action="store_true", help=say("help_debug"))
    chat = _Parser(add_help=False, argument_default=SUPPRESS)
    chat.add_argument("--agent", metavar="NAME", help=say("help_agent"))
    chat.add_argument("--conversation-id", metavar="ID", type=_id, help=say("help_conversation"))

    parser = _Parser("achai", description=say("help"), parents=[shared, chat], color=False)
    parser.add_argument("--history", metavar="FILE", type=Path, help=say("help_history"))
    commands = parser.add_subparsers(dest="command")

    def command(name: str, *parents: _Parser) -> ArgumentParser:
        text = say(f"help_{name}")
        added = commands.add_parser(name, help=text, description=text, parents=[shared, *parents])
        added.add_argument("--json", action="store_true", help=say("help_json"))
        return added

    add = command("ask", chat).add_argument
    add("text", nargs="*", help=say("help_text"))
    add("--request-id", metavar="ID", type=_id, help=say("help_request_id"))
    add("--attach", metavar="FILE", type=Path, action="append", default=[], help=say("help_attach"))
    add("--timeout", metavar="SECONDS", type=_up_to(600), help=say("help_timeout"))
    add = command("receipts").add_argument
    add("--status", choices=STATUSES)
    add("--request-id", metavar="ID", type=_id)
    add("--limit", metavar="N", type=_up_to(1000), default=20, help=say("help_limit"))
    add = command("reconcile").add_argument
    add("receipt_id", type=_id)
    add("status", choices=OUTCOMES)
    return parser


def _id(text: str) -> str:
    """Refuse an empty id: an unset shell variable must not turn a retry into a new request."""
    if not (0 < len(text) <= 200 and text.isprintable()):
        raise ArgumentTypeError(say("bad_id"))
    return text


def _up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and 0 < int(text) <= most):
            raise ArgumentTypeError(say("bad_number", most=most))
        return int(text)

    return number
