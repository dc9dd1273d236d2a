"""Ask for a structured reply in words."""

from ..agent.encoding import encode
from ..agent.model import Prompt


def system_with_structure(prompt: Prompt) -> str:
    """Return the instructions with the schema, for a server that does not show it to the model."""
    if prompt.structure is None:
        return prompt.system
    demand = f"Reply with only a JSON object that follows this schema: {encode(prompt.structure)}"
    return f"{prompt.system}\n\n{demand}".lstrip()
