"""What the demo remembers about its config folder from run to run."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from homeassistant.util.file import write_utf8_file

from demo import HOST, DemoError

FILE = "demo.json"
USERNAME = "demo"


@dataclass
class State:
    password: str = field(default_factory=lambda: secrets.token_hex(4))
    language: str | None = None  # In which the home is furnished.
    home_digest: str | None = None  # Of what it was furnished with.
    port: int | None = None  # Set once Home Assistant is ready.
    mock_port: int = 0
    llama_port: int = 0
    broker_port: int = 0
    relay_port: int = 0
    entry_id: str | None = None  # Achai's, if the demo added it.
    model_digest: str | None = None  # Of the settings with which it did.

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (ValueError, TypeError) as err:
            raise DemoError(
                f"{folder / FILE} is damaged. Delete the folder to start anew."
            ) from err

    def save(self, folder: Path) -> None:
        write_utf8_file(str(folder / FILE), json.dumps(asdict(self), indent=2), private=True)
