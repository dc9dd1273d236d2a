"""Run one command of script/bench."""

import asyncio
import logging
import re
import sys

from benchmarks import BenchError
from benchmarks.arguments import parse_arguments
from benchmarks.house import open_site
from demo import DemoError


def is_ours(record: logging.LogRecord) -> bool:
    """Drop the complaints about streams that llama_cpp's HTTP client leaves open."""
    generator = re.search(
        r"closing of asynchronous generator.*(Stream|aiter_)", record.getMessage()
    )
    return generator is None


if __name__ == "__main__":
    args = parse_arguments()
    logging.basicConfig(level=logging.ERROR)
    # A command that Home Assistant's agents cannot carry out is a result, and is counted as one.
    for name in ("helpers.intent", "components.conversation.default_agent"):
        logging.getLogger(f"homeassistant.{name}").setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(is_ours)
    try:
        with open_site(args.timeout) as site:
            asyncio.run(args.run(site, args))
    except (BenchError, DemoError) as err:
        sys.exit(f"script/bench: {err}")
    except KeyboardInterrupt:
        sys.exit(130)
