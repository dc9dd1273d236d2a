"""The platforms. A new one is a file here, a row below, and its form's texts."""

from collections.abc import Mapping
from typing import Any

from homeassistant.const import CONF_PLATFORM

from ..platform import Platform
from .feishu import Feishu
from .qq import Qq
from .wecom import Wecom

PLATFORMS: dict[str, type[Platform]] = {"qq": Qq, "feishu": Feishu, "wecom": Wecom}


def account_of(settings: Mapping[str, Any]) -> str:
    """Return what names a bot among the bots of all platforms."""
    platform = settings[CONF_PLATFORM]
    return f"{platform}:{settings[PLATFORMS[platform].settings[0].key]}"
