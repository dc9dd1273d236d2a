'''The protocols against a real Ollama and a real llama.cpp.

Pytest collects this file only when it is named. Set ACHAI_OLLAMA_URL, ACHAI_LLAMA_URL or both; the
first model that a server lists is used. Even a model of 135M parameters can pass. On Ollama it
calls a tool only if its template gives examples, so save this as Modelfile:

    FROM ./smol.gguf
    TEMPLATE """<|im_start|>system
    {{ .System }}<|im_end|>
    {{ range .Tools }}<|im_start|>user
    Turn on the hall light.<|im_end|>
    <|im_start|>assistant
    {"name": "{{ .Function.Name }}", "arguments": {"name": "hall light"}}<|im_end|>
    <|im_start|>user
    Turn on the desk light.<|im_end|>
    <|im_start|>assistant
    {"name": "{{ .Function.Name }}", "arguments": {"name": "desk light"}}<|im_end|>
    {{ end }}{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
    {{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls -}}
    {"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
    {{- end }}{{ end }}<|im_end|>
    {{ end }}{{ end }}<|im_start|>assistant
    """
    PARAMETER stop <|im_end|>

and then:

    export OLLAMA_HOST=127.0.0.1:11577 OLLAMA_MODELS=$PWD/models OLLAMA_NO_CLOUD=1
    ollama serve &
    ollama create tiny -f Modelfile
'''

import json
import os

import pytest

from custom_components.achai.agent.messages import UserMessage
from custom_components.achai.agent.model import Fault, Prompt
from custom_components.achai.providers import create_model
from custom_components.achai.providers.discovery import find_server, reported_info, try_model

from .asking import complete, failure, pieces, spoken, with_results

pytestmark = [pytest.mark.timeout(300), pytest.mark.usefixtures("socket_enabled")]

_VARIABLES = {"ollama": "ACHAI_OLLAMA_URL", "llama_cpp": "ACHAI_LLAMA_URL"}
COMMAND = UserMessage("Turn on the kitchen light.")


async def settings_of(session, provider):
    if not (url := os.environ.get(_VARIABLES[provider])):
        pytest.skip(f"{_VARIABLES[provider]} is not set.")
    server = await find_server(session, {"provider": provider}, [url])
    data = {"provider": provider, "base_url": url, "model": next(iter(server.models))}
    info = await reported_info(session, data, server)
    assert info.window >= 1024
    assert info.vision is not None
    return data | {"context_tokens": info.window, "temperature": 0, "max_tokens": 60}


@pytest.fixture(params=_VARIABLES)
async def settings(request, session):
    return await settings_of(session, request.param)


async def test_a_reply_arrives_in_pieces_and_is_counted(session, settings):
    await try_model(session, settings | {"thinking": True})
    model = create_model(session, settings | {"max_tokens": 12})
    *found, last = await pieces(model, UserMessage("Tell me about the moon."), tools=())
    assert len(found) > 3
    assert spoken(found).strip() == last.message.text
    assert last.usage.input_tokens > last.usage.output_tokens > 3


async def test_a_prompt_that_does_not_fit_is_refused(session, settings):
    long = UserMessage("cat dog " * settings["context_tokens"])
    assert (await failure(create_model(session, settings), long)).fault is Fault.OVERFLOW


async def test_a_structured_reply_follows_its_schema(session, settings):
    properties = {"name": {"enum": ["sun", "moon"]}}
    schema = {"type": "object", "properties": properties, "required": ["name"]}
    prompt = Prompt("", [UserMessage("Pick one.")], (), schema | {"additionalProperties": False})
    *_, last = [piece async for piece in create_model(session, settings).stream(prompt)]
    assert json.loads(last.message.text)["name"] in ("sun", "moon")


async def test_a_call_is_read(session, settings):
    (call,) = (await complete(create_model(session, settings), COMMAND)).message.calls
    assert (call.tool, call.broken) == ("intent__HassTurnOn", False)


async def test_a_turn_moves_to_the_other_server_after_a_call(session, settings):
    (other,) = _VARIABLES.keys() - {settings["provider"]}
    following = create_model(session, await settings_of(session, other))
    first = await complete(create_model(session, settings), COMMAND)
    assert first.message.calls
    assert (await complete(following, COMMAND, *with_results(first.message))).usage.output_tokens
