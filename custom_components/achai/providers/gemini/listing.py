"""The models that a key can use."""

import re
from urllib.parse import quote

from ...agent.model import Fault, ModelError
from ..protocol import Traits
from ..settings import Settings
from ..transport import Transport
from ..wire import as_count, as_models, as_object, as_text

_FIRST_PAGE = "models?pageSize=1000"
_MAX_PAGES = 10
# These generate content too, but it is sound or pictures.
_NO_CHAT = re.compile(r"-(tts|image|transcribe)\b")


async def list_models(transport: Transport, _settings: Settings) -> dict[str, Traits]:
    """Return the models that can chat."""
    models = {}
    path = _FIRST_PAGE
    for _ in range(_MAX_PAGES):
        page = as_object(await transport.get(path))
        if path == _FIRST_PAGE and not isinstance(page.get("models"), list):
            raise ModelError(Fault.UNREACHABLE, "the address gives no list of models")
        for model in as_models(page.get("models")):
            name = as_text(model.get("name")).removeprefix("models/")
            methods = model.get("supportedGenerationMethods")
            generates = not isinstance(methods, list) or "generateContent" in methods
            if name and generates and not _NO_CHAT.search(name):
                vision = name.startswith("gemini-") or None  # The list does not say; these all do.
                models[name] = Traits(as_count(model.get("inputTokenLimit")), vision)
        if not (token := as_text(page.get("nextPageToken"))):
            break
        path = f"{_FIRST_PAGE}&pageToken={quote(token, safe='')}"
    return models
