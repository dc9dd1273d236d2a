"""The prompt templates in `prompts/`, kept in step with their files."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import TemplateError

from ..agent.context import check_prompt
from ..agent.encoding import Json
from ..language import TranslatedError
from ..problems import Problem, Problems
from .text import find, read_text
from .watcher import Watcher

FOLDER = "prompts"
MOST_BYTES = 100_000

_SUFFIXES = (".md", ".txt", ".j2", ".jinja", ".jinja2")


def prompt_names(home: Path) -> list[str]:
    """Return the files that a form can offer. It blocks."""
    with suppress(OSError):
        files = (find(home, FOLDER) or home / FOLDER).iterdir()
        return sorted(p.name for p in files if p.suffix.lower() in _SUFFIXES and p.name[0] != ".")
    return []


async def read_prompt(hass: HomeAssistant, home: Path, name: str) -> str:
    """Return a template that renders, or raise `TranslatedError`."""

    def read() -> str:
        if (path := _path(home, name)) is None:
            raise TranslatedError("files", "no_prompt")
        return read_text(path, MOST_BYTES).strip()

    if not (text := await hass.async_add_executor_job(read)):
        raise TranslatedError("files", "empty")
    try:
        check_prompt(hass, text)
    except TemplateError as err:
        raise TranslatedError("files", "bad_template", error=err) from err
    return text


def _path(home: Path, name: str) -> Path | None:
    return find(find(home, FOLDER) or home / FOLDER, name) if Path(name).name == name else None


class PromptFiles:
    """The agents' prompt files. One that stops loading keeps its last good text."""

    def __init__(
        self,
        hass: HomeAssistant,
        home: Path,
        problems: Problems,
        used: Collection[str],
        texts: dict[str, str],
    ) -> None:
        self._hass, self._home, self._problems, self._used = hass, home, problems, used
        self._watcher = Watcher(hass, lambda: [_path(home, name) for name in used], self.reload)
        self.texts = texts

    async def start(self) -> None:
        """Read the files that agents use, and watch them."""
        if self._used:
            await self._watcher.start()
            await self.reload()

    async def reload(self) -> None:
        """Read them again."""
        problems = []
        for name in sorted(self._used):
            try:
                self.texts[name] = await read_prompt(self._hass, self._home, name)
            except TranslatedError as err:
                problems.append(Problem(f"{FOLDER}/{name}", err))
        self._problems.report(FOLDER, problems)

    async def stop(self) -> None:
        """Stop watching."""
        self._watcher.stop()

    def status(self) -> Json:
        """Return nothing, as a prompt may be private."""
        return {}
