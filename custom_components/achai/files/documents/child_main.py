"""The program that `child.py` starts. It reads standard input, and prints lines of JSON."""

import json
import logging
import os
import resource
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

_CODE_MEGABYTES = 20  # The interpreter's and libraries' code, which the limit does not count.


def _print_json(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")
    sys.stdout.flush()


def _main(module: str, function: str, arguments: list[object], megabytes: int) -> None:
    logging.disable()
    with suppress(OSError):
        os.nice(10)
    with suppress(OSError, ValueError):  # The limit is already lower.
        most = (megabytes - _CODE_MEGABYTES) * 1_000_000
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Stands in for the integration's `__init__.py`, which imports Home Assistant.
    package = sys.modules["achai"] = ModuleType("achai")
    package.__path__ = [str(Path(__file__).parents[2])]
    error_class = import_module("achai.language").TranslatedError
    error = error_class(
        "knowledge", "too_much_memory", limit=megabytes
    )  # Made before memory runs out.
    try:
        parser = getattr(import_module(f"achai{module}"), function)
        for item in parser(sys.stdin.buffer, *arguments):
            _print_json(item=item)
    except MemoryError:
        pass
    except error_class as err:
        error = err
    except ImportError as err:
        error = error_class("knowledge", "failed", error=err)
    except Exception as err:  # noqa: BLE001  A damaged file can raise anything in a parser.
        error = error_class("knowledge", "corrupt", error=str(err)[:100] or type(err).__name__)
    else:
        return
    _print_json(error=error.key, texts=error.texts(import_module("achai.language").LANGUAGES))


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
