"""Time vector search under both back ends, beside a plain vec0 scan, on made-up vectors."""

from argparse import Namespace

from benchmarks.house import Site


async def run(site: Site, args: Namespace) -> None:
    # Only now: it imports `custom_components`, which the other commands must get from their copy.
    from benchmarks.vector_speed import measure  # noqa: PLC0415

    measure(site, args)
