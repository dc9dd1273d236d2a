"""The models that a key can use."""

from urllib.parse import quote

from ...agent.encoding import Json
from ...agent.model import Fault, ModelError
from ..protocol import Traits
from ..settings import Settings
from ..transport import Transport
from ..wire import as_count, as_models, as_object, as_text

_FIRST_PAGE = "models?limit=1000"
_MAX_PAGES = 10


async def list_models(transport: Transport, _settings: Settings) -> dict[str, Traits]:
    """Return the models that are still in service, newest first."""
    models = {}
    path = _FIRST_PAGE
    for _ in range(_MAX_PAGES):
        page = as_object(await transport.get(path))
        if not isinstance(page.get("data"), list):
            raise ModelError(Fault.UNREACHABLE, "the address gives no list of models")
        for model in as_models(page["data"]):
            if as_text(model.get("id")) and model.get("lifecycle") != "retired":
                models[model["id"]] = _traits(model)
        if not (page.get("has_more") and (last := as_text(page.get("last_id")))):
            break
        path = f"{_FIRST_PAGE}&after_id={quote(last, safe='')}"
    return models


async def describe(transport: Transport, settings: Settings) -> Traits:
    """Return the chosen model's traits, as the list leaves out aliases."""
    return _traits(as_object(await transport.get(f"models/{settings.model}")))


def _traits(model: Json) -> Traits:
    vision = as_object(as_object(model.get("capabilities")).get("image_input")).get("supported")
    window = as_count(model.get("max_input_tokens"))
    return Traits(window, vision if isinstance(vision, bool) else None)
