"""Fields that more than one action has."""

import probatio
from homeassistant.helpers import config_validation as cv

from ..agent.request import MAX_TEXT_CHARACTERS

ID = probatio.All(cv.string, probatio.Length(min=1, max=200))
TEXT = probatio.All(cv.string, probatio.Length(max=MAX_TEXT_CHARACTERS))
CHAT = probatio.Schema({probatio.Required("conversation_id"): ID})


def up_to(most: int) -> probatio.All[int]:
    """Return a validator of whole numbers from one to `most`."""
    return probatio.All(probatio.Coerce(int), probatio.Range(min=1, max=most))
