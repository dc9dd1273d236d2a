"""The model form with Ollama."""

from custom_components.achai.providers.vendors import Settings
from tests.providers.ollama_server import OllamaServer

from .forms import Dialog, set_up, subentries


async def test_vision_is_detected_and_the_users_choice_wins(core, socket_enabled):
    async with OllamaServer() as server:
        entry = await set_up(core, server, "ollama", keep_alive=600)
        (model,) = subentries(entry, "model")
        settings = Settings.read(model.data)
        assert (settings.vision, settings.keep_alive, settings.context_tokens) == (True, 600, 8192)

        dialog = await Dialog.subentry(core, entry, "model", model)
        await dialog.answer(provider="ollama")
        await dialog.answer()
        assert dialog.options("model") == ["test-model"]
        await dialog.answer(model="test-model", vision=False)
    assert not Settings.read(subentries(entry, "model")[0].data).vision
