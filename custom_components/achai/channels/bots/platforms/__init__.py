"""The platforms. A new one is a file here, a row below, and its form's texts."""

from ..platform import Platform
from .feishu import Feishu
from .qq import Qq
from .wecom import Wecom

PLATFORMS: dict[str, type[Platform]] = {"qq": Qq, "feishu": Feishu, "wecom": Wecom}
