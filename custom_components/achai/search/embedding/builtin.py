"""The embedder that runs a model inside Home Assistant, on a thread of its own."""

import asyncio
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from homeassistant.components import persistent_notification
from homeassistant.core import HomeAssistant

from ...agent.encoding import Json
from ...const import CONF_EMBEDDING_HUB, CONF_EMBEDDING_MODEL, DOMAIN
from ...language import TranslatedError
from .embedder import Steps, Vectors, everyday_texts, web_address
from .hub import DEFAULT_HUB, HUB_NAME, Download

if TYPE_CHECKING:
    from .local_model import LocalModel

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
BROAD_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""For the languages that `MULTILINGUAL_MODEL` was not trained on."""
MEGABYTES = {ENGLISH_MODEL: 91, MULTILINGUAL_MODEL: 223, BROAD_MODEL: 480}
_BY_LANGUAGE = {"en": ENGLISH_MODEL} | dict.fromkeys(
    ("ar", "cs", "de", "es", "fr", "it", "ja", "ko", "nl", "pt", "zh"), MULTILINGUAL_MODEL
)

_NOTIFICATION = f"{DOMAIN}_embedding_download"
_PERCENT_A_NOTICE = 5


def default_model(language: str) -> str:
    """Return the name of the model for a home's language."""
    return _BY_LANGUAGE.get(language.partition("-")[0], BROAD_MODEL)


class BuiltinEmbedder:
    """An `Embedder` for a local model, or one that it downloads from the hub."""

    def __init__(self, hass: HomeAssistant, options: Mapping[str, Any]) -> None:
        self._hass, self._language = hass, hass.config.language
        default = default_model(self._language)
        self._name = (options.get(CONF_EMBEDDING_MODEL) or "").strip() or default
        self._path = Path(hass.config.path(self._name))
        self._hub = options.get(CONF_EMBEDDING_HUB) or os.environ.get("HF_ENDPOINT") or DEFAULT_HUB
        self._worker = Worker()
        self._model: LocalModel | None = None
        self._mean: Vectors | None = None
        self._loading: asyncio.Task[None] | None = None
        self._error: TranslatedError | None = None
        self._percent: int | None = None
        self._closed = False

    @property
    def is_ready(self) -> bool:
        """Return whether the model is in memory."""
        return self._model is not None

    async def check(self) -> None:
        """Try a local model. Of one on the hub, only the hub's address is looked at."""
        if await self._hub_name():
            web_address(self._hub, "bad_hub")
        else:
            await self.load()

    async def load(self) -> str:
        """Download and load if need be. That goes on if the caller stops waiting."""
        return (await self._loaded()).id

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Vectors:
        """Return a unit row for each text."""
        model = await self._loaded()
        try:
            return await self._worker.run(model.encode(list(texts), query=query), urgent=query)
        except TranslatedError as err:
            if self._model is model:
                self._model, self._mean, self._error = None, None, _without_traceback(err)
            raise

    async def mean(self) -> Vectors:
        """Return the mean vector of everyday texts."""
        if self._mean is None:
            self._mean = (await self.embed(everyday_texts(self._language))).mean(0)
        return self._mean

    async def close(self) -> None:
        """Stop a download, which the next one resumes, and end the thread."""
        self._closed = True
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])
        await self._worker.close()
        if self._model:
            self._model.close()
        self._model = self._loading = None

    def status(self) -> Json:
        """Return the model and its state."""
        status: Json = {"kind": "builtin", "model": self._name}
        if self._percent is not None:
            return status | {"state": "downloading", "progress": self._percent}
        if self._model:
            return status | {"state": "ready"}
        if self._error:
            return status | {"state": "failed", "error": self._error.text(self._language)}
        return status | {"state": "loading" if self._loading else "idle"}

    async def _loaded(self) -> LocalModel:
        if not self._model and not self._closed:
            if not self._loading or self._loading.done():
                self._loading = self._hass.async_create_background_task(
                    self._load(), "achai embedding model"
                )
            loading = self._loading
            await asyncio.wait([loading])
            if not loading.cancelled():
                loading.result()
        if not self._model:
            raise self._error or TranslatedError("search", "closed")
        return self._model

    async def _load(self) -> None:
        self._error = None
        try:
            model = await self._worker.call(partial(_open, await self._fetch()))
            await self._worker.run(model.encode(["Hello, 你好."]))  # Every layer must fit.
        except TranslatedError as err:
            self._error = _without_traceback(err)
        else:
            self._model = model

    async def _hub_name(self) -> re.Match[str] | None:
        is_here = await self._hass.async_add_executor_job(os.path.exists, self._path)
        return None if is_here else HUB_NAME.fullmatch(self._name)

    async def _fetch(self) -> Path:
        if not (name := await self._hub_name()):
            return self._path
        try:
            hub = web_address(self._hub, "bad_hub")
            return await Download(self._hass, hub, name, self._show_progress).fetch()
        finally:
            self._percent = None
            persistent_notification.async_dismiss(self._hass, _NOTIFICATION)

    def _show_progress(self, done: int, total: int) -> None:
        before, self._percent = self._percent, 100 * done // total
        if before is None or before // _PERCENT_A_NOTICE != self._percent // _PERCENT_A_NOTICE:
            notice = TranslatedError(
                "search", "downloading", model=self._name, done=done // 10**6, total=total // 10**6
            )
            persistent_notification.async_create(
                self._hass, notice.text(self._language), "Achai", _NOTIFICATION
            )


def _open(path: Path) -> LocalModel:
    from .local_model import LocalModel  # noqa: PLC0415 - It imports numpy.

    return LocalModel(path)


def _without_traceback(err: TranslatedError) -> TranslatedError:
    """Drop the frames of an error that is kept, since they would keep the model's file open."""
    err.__cause__ = err.__context__ = None
    return err.with_traceback(None)


type _Job = tuple[Steps[Any], Future[Any]]


class Worker:
    """A thread that runs jobs a step at a time, so that an urgent one overtakes a long one."""

    def __init__(self) -> None:
        self._urgent: deque[_Job] = deque()
        self._normal: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="achai_embedding", daemon=True)

    async def run[T](self, steps: Steps[T], *, urgent: bool = False) -> T:
        """Return what the steps return. Cancelling drops those that are left."""
        future: Future[T] = Future()
        with self._wake:
            if self._closed:
                raise TranslatedError("search", "closed")
            (self._urgent if urgent else self._normal).append((steps, future))
            self._wake.notify()
        if self._thread.ident is None:
            self._thread.start()
        return await asyncio.wrap_future(future)

    async def call[T](self, function: Callable[[], T]) -> T:
        """Run a job of one step."""

        def steps() -> Steps[T]:
            yield
            return function()

        return await self.run(steps())

    async def close(self) -> None:
        """Fail the waiting jobs, and return once the thread has ended."""
        with self._wake:
            self._closed = True
            self._wake.notify()
        if self._thread.is_alive():
            await asyncio.get_running_loop().run_in_executor(None, self._thread.join)

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._urgent or self._normal or self._closed)
                if not (jobs := self._urgent or self._normal):
                    return
            if self._step(*jobs[0]):
                jobs.popleft()

    def _step(self, steps: Steps[Any], future: Future[Any]) -> bool:
        """Return whether the job is over."""
        with suppress(InvalidStateError):  # It can be cancelled at any moment.
            if self._closed:
                future.set_exception(TranslatedError("search", "closed"))
            elif not future.cancelled():
                try:
                    next(steps)
                except StopIteration as end:
                    future.set_result(end.value)
                except Exception as err:  # noqa: BLE001 - It is raised where the job is awaited.
                    future.set_exception(err)
                else:
                    return False
        steps.close()
        return True
