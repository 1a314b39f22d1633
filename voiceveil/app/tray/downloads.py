"""Asks before the models of `words` are downloaded, and shows the progress."""

import dataclasses
import io
from collections.abc import Callable
from typing import Any

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QProgressDialog, QWidget
from tqdm import tqdm

from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.models import hub
from voiceveil.voices import VOICES
from voiceveil.words.catalog import PARAKEET, needed_files


class _Progress(QProgressDialog):
    advanced = pyqtSignal(str, int)

    def __init__(self, parent: QWidget) -> None:
        super().__init__("Downloading…", None, 0, 101, parent)
        self.setWindowTitle("voiceveil")
        self.setLabel(widgets.label("Downloading…"))
        self.advanced.connect(self._advance)
        self.show()

    def _advance(self, source: str, percent: int) -> None:
        self.setLabelText(f"Downloading {source}…")
        self.setValue(percent)

    def fetch(self, files: list[hub.ModelFile]) -> None:
        advanced = self.advanced

        class Bar(tqdm):  # type: ignore[type-arg]
            def __init__(self, **options: Any) -> None:
                super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())

            def display(self, msg: str | None = None, pos: int | None = None) -> None:
                advanced.emit(file.source, min(100, round(100 * self.n / (self.total or 1))))

        for file in files:
            hub.download(file, Bar)


def with_models(backend: Backend, parent: QWidget, changes: dict[str, Any], then: Callable[[], object]) -> None:
    """Calls `then` once all is there that the stored choices need, after these `changes`."""
    with_files(
        backend, parent, lambda: needed_files(dataclasses.replace(load_settings().words, **changes), *VOICES), then
    )


def with_files(
    backend: Backend, parent: QWidget, needed: Callable[[], list[hub.ModelFile]], then: Callable[[], object]
) -> None:
    def fetch(files: list[hub.ModelFile]) -> None:
        progress = _Progress(parent)

        def done(_: object) -> None:
            progress.deleteLater()
            then()

        backend.submit(lambda: progress.fetch(files), done, progress.deleteLater)

    def decide(files: list[hub.ModelFile]) -> None:
        if not files:
            then()
            return
        names = ", ".join(dict.fromkeys(each.source for each in files))
        size = "about 3 GB" if PARAKEET in names else "some hundred megabytes"
        question = f"This needs {names}: {size} from {hub.HOST}. No audio is sent, then or later."
        widgets.ask(parent, question, {"&Download": lambda: fetch(files)})

    backend.submit(lambda: hub.missing(needed()), decide)
