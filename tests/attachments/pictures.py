"""Pictures to send, cameras that show them, and what a model was sent."""

import base64
import io
import re

from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from PIL import Image


def encoded(size=(64, 48), colour="red", kind="PNG", mode="RGB", **options):
    Image.new(mode, size, colour).save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def opened(text):
    return Image.open(io.BytesIO(base64.b64decode(text)))


def sent(house, index=-1):
    """Return the pictures in a request."""
    found = re.findall(rb"data:image/jpeg;base64,([^\"]+)", house.server.raw_requests[index])
    return [opened(text) for text in found]


def told(house, index=-1):
    """Return the words of a request's last user message."""
    messages = house.server.requests[index]["messages"]
    content = next(m["content"] for m in reversed(messages) if m["role"] == "user")
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


async def add_camera(house, entity_id, name, data, area=None, exposed=True):
    """Add a camera or an image entity that gives `data`, or raises it."""
    from homeassistant.components.camera import Camera  # noqa: PLC0415
    from homeassistant.components.image import ImageEntity  # noqa: PLC0415

    async def show(*_, **__):
        if isinstance(data, Exception):
            raise data
        return data

    hass, domain = house.hass, entity_id.partition(".")[0]
    assert await async_setup_component(hass, domain, {})
    parts = {"async_camera_image": show, "async_image": show, "unique_id": entity_id, "name": name}
    kind = type("Showing", (Camera if domain == "camera" else ImageEntity,), parts)
    entity = kind() if domain == "camera" else kind(hass)
    entity.entity_id = entity_id
    await hass.data["entity_components"][domain].async_add_entities([entity])
    er.async_get(hass).async_update_entity(entity_id, area_id=house.areas.get(area))
    house.expose(entity_id, exposed)
