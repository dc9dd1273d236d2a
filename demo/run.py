"""The demo from start to finish."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack

from homeassistant import runner
from homeassistant.const import RESTART_EXIT_CODE

from demo import DemoError, move_in
from demo.broker import EmbeddedBroker
from demo.chat import chat
from demo.core import running
from demo.examples import connect, gadgets
from demo.folder import claim, lay_out
from demo.furnishing import furnished_home
from demo.loopback import free_port
from demo.mock_model import mock_model
from demo.options import Options
from demo.phones import hand_out_phones, push_relay
from demo.real_model import real_model
from demo.state import USERNAME, State
from demo.terminal import await_messages, converse, note, welcome


async def serve(options: Options, state: State, port: int) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, interrupt, asyncio.current_task())
    async with AsyncExitStack() as stack:
        served = entry = None
        if options.mock_model:
            # The same port as last time, if possible, since Achai has stored the address.
            state.mock_port = free_port(state.mock_port)
            names = [entity["name"] for entity in furnished_home(options.language)["entities"]]
            served = await stack.enter_async_context(mock_model(state.mock_port, names))
        elif options.real_model:
            state.llama_port = free_port(state.llama_port)
            served = await stack.enter_async_context(real_model(state.llama_port, options.config))
        note("Starting Home Assistant…")
        broker = await stack.enter_async_context(EmbeddedBroker(state.broker_port))
        await stack.enter_async_context(gadgets(broker))
        state.relay_port = free_port(state.relay_port)  # The same, too, for what is due at once.
        relay = await stack.enter_async_context(push_relay(state.relay_port))
        core = await stack.enter_async_context(running(options.config))
        hass = core.hass
        try:
            await move_in.add_owner(hass, state.password)
            await move_in.furnish(hass, state, options.language)
            await hand_out_phones(hass, relay)
            if options.achai:
                entry = await move_in.add_achai(hass, state, served or options.model)
                await connect(hass, entry, state, broker)
            else:
                await move_in.remove_achai(hass, state)
            state.port, state.broker_port = port, broker.port
        finally:
            await hass.async_add_executor_job(state.save, options.config)
        if options.sentences:
            status = await converse(state, options.sentences, options.room)
            if entry:
                await await_messages(hass, entry)
            return status
        if options.chat:
            note(f"The demo is at {state.url} (username {USERNAME}, password {state.password}).")
            return await chat(state, options.config)
        welcome(options, state, entry, served)
        return await asyncio.shield(core.run)


def interrupt(task: asyncio.Task[int]) -> None:
    if not task.cancelling():  # A second Ctrl-C must not cut the shutdown short.
        note("\nStopping…")
        task.cancel()


def join(options: Options, state: State) -> int:
    """Use the demo that is already running in this folder."""
    if state.port is None:
        raise DemoError(f"Another demo is starting in {options.config}. Wait, or use --config.")
    if not (options.sentences or options.chat):
        raise DemoError(f"The demo is already running at {state.url}. For a second, use --config.")
    note(f"Using the demo at {state.url}, with the model and language that it started with.")
    note("What its phones and satellites receive is printed in its own terminal.")
    if options.chat:
        return asyncio.run(chat(state, options.config))
    return asyncio.run(converse(state, options.sentences, options.room))


def run(options: Options) -> int:
    with claim(options.config) as ours:
        state = State.load(options.config)
        if not ours:
            return join(options, state)
        state.port = None
        state.save(options.config)
        port = free_port(options.port)
        if options.port not in (0, port) and not options.sentences:
            note(f"Port {options.port} is not free, so the demo takes {port}.")
        lay_out(options.config, state, options.language, port)
        try:
            status = asyncio.run(serve(options, state, port), loop_factory=runner.create_event_loop)
        except asyncio.CancelledError:
            return 130 if options.sentences else 0
    if status == RESTART_EXIT_CODE:
        os.execv(sys.executable, [*sys.orig_argv, f"--port={port}"])
    return status
