"""Open the terminal client on the demo."""

import asyncio
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from achai_cli.settings import TOKEN, URL
from demo import DemoError
from demo.client import connected
from demo.state import State


@asynccontextmanager
async def lent_token(state: State) -> AsyncIterator[str]:
    """Yield a token for one chat. That of a login would run out after half an hour."""
    name = f"script/demo --chat {secrets.token_hex(4)}"
    try:
        async with connected(state) as client:
            made = await client.command(
                "auth/long_lived_access_token", client_name=name, lifespan=7
            )
    except aiohttp.ClientError as err:
        raise DemoError(f"Cannot talk to Home Assistant at {state.url}: {err}") from err
    try:
        yield str(made)
    finally:
        with suppress(aiohttp.ClientError, DemoError):  # The demo may have stopped meanwhile.
            async with connected(state) as client:
                for token in await client.command("auth/refresh_tokens"):
                    if token["client_name"] == name:
                        await client.command(
                            "auth/delete_refresh_token", refresh_token_id=token["id"]
                        )


async def chat(state: State, folder: Path) -> int:
    """Return the client's exit status."""
    async with lent_token(state) as token:
        # The terminal sends Ctrl-C to both processes. It is meant for the turn, not for the demo.
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)
        client = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "achai_cli", "--history", folder / "chat-history"),
            env=os.environ | {URL: state.url, TOKEN: token},
        )
        try:
            return await client.wait()
        finally:
            if client.returncode is None:
                client.terminate()
                await client.wait()
