"""The platforms. A new one is a file here, a row below, and its form's texts."""

from collections.abc import Mapping
from typing import Any

from homeassistant.const import CONF_PLATFORM

from ....imported import Imported
from .base import PlatformClient

PLATFORMS = Imported[type[PlatformClient]](
    __name__,
    telegram="telegram.Telegram",
    matrix="matrix.Matrix",
    qq="qq.Qq",
    feishu="feishu.Feishu",
    wecom="wecom.Wecom",
)


def account_of(settings: Mapping[str, Any]) -> str:
    """Return an id for the bot's account that is unique across platforms."""
    platform = settings[CONF_PLATFORM]
    return f"{platform}:{settings[PLATFORMS[platform].settings[0].key]}"
