"""To be written."""

from ..platform import Platform, Setting


class Wecom(Platform):
    """To be written."""

    settings = (Setting("bot_id"), Setting("secret", secret=True))
