"""The platforms. A new one is a file here, a row below, and its form's texts."""

from collections.abc import Mapping
from typing import Any

from homeassistant.const import CONF_PLATFORM

from .base import PlatformClient
from .feishu import Feishu
from .matrix import Matrix
from .qq import Qq
from .telegram import Telegram
from .wecom import Wecom

PLATFORMS: dict[str, type[PlatformClient]] = {
    "telegram": Telegram,
    "matrix": Matrix,
    "qq": Qq,
    "feishu": Feishu,
    "wecom": Wecom,
}


def account_of(settings: Mapping[str, Any]) -> str:
    """Return an id for the bot's account that is unique across platforms."""
    platform = settings[CONF_PLATFORM]
    return f"{platform}:{settings[PLATFORMS[platform].settings[0].key]}"
