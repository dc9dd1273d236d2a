"""To be written."""

from ..platform import Platform, Setting


class Feishu(Platform):
    """To be written."""

    settings = (Setting("app_id"), Setting("app_secret", secret=True))
