"""What the menu and the window can do, with the questions that come first."""

from collections.abc import Callable
from dataclasses import replace

from PyQt6.QtWidgets import QApplication, QWidget

from voiceveil.app.tray import remote
from voiceveil.app.tray.downloads import with_models
from voiceveil.app.tray.look import ask
from voiceveil.keeps import KEEPS
from voiceveil.levels import Level
from voiceveil.treatment import Treatment


class Actions:
    def __init__(self, line: remote.Remote, parent: QWidget) -> None:
        self._line, self._parent = line, parent

    def _lowering(self, consequence: str, choice: str, action: Callable[[], object], ask_if_unknown: bool) -> None:
        def decide(listeners: tuple[str, ...] | None) -> None:
            if listeners or (listeners is None and ask_if_unknown):
                who = f"Recording now: {', '.join(listeners)}." if listeners else "An app may be recording."
                ask(self._parent, f"{who}\n\n{consequence}", {choice: action})
            else:
                action()

        self._line.do(remote.veiled_listeners, decide)

    def set_level(self, level: str) -> None:
        if level == "words":
            with_models(self._line, self._parent, {}, lambda: self._set_level(level))
        else:
            self._set_level(level)

    def _set_level(self, level: str) -> None:
        if not Treatment(Level(level)).is_weaker_than(Treatment(Level(self._line.status.level or "mute"))):
            self._line.send("level", level)
        else:
            consequence = f"Others will hear {Level(level).heard}{replace(self._line.status, level=level).kept}."
            self._lowering(consequence, f"&Switch to {level}", lambda: self._line.send("level", level), level == "mask")

    def set_kept(self, name: str, kept: bool) -> None:
        """Sex and timbre take each other's place."""
        dropped = {name} if not kept or name == "intonation" else {"sex", "timbre"}
        names = ",".join([*(each for each in self._line.status.keep if each not in dropped), *[name] * kept])
        if kept:
            consequence = f"At veil, others will hear {KEEPS[name].heard}: {KEEPS[name].cost}"
            self._lowering(consequence, f"&Keep {name}", lambda: self._line.send("keep", names), True)
        else:
            self._line.send("keep", names)

    def toggle(self) -> None:
        status = self._line.status
        self.set_level(status.unmuted_level if status.level == "mute" and status.unmuted_level else "mute")

    def quit(self) -> None:
        def end(release: bool) -> None:
            self._line.do(lambda: remote.stop_service(release), lambda _: QApplication.exit())

        def release() -> None:
            self._lowering("Others will hear your real voice.", "&Use my real voice", lambda: end(True), False)

        question = "After you quit, apps that use the microphone “voiceveil” hear silence, until you start it again."
        ask(self._parent, question, {"&Quit": lambda: end(False), "Quit and &give back the real microphone": release})
