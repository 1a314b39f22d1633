"""What the menu and the window can do, with the questions that come first."""

from collections.abc import Callable
from dataclasses import replace

from PyQt6.QtWidgets import QApplication, QWidget

from voiceveil.app.control import requests
from voiceveil.app.control.status import what_others_hear
from voiceveil.app.tray.backend import Backend, filter_listeners, stop_service
from voiceveil.app.tray.downloads import with_models
from voiceveil.app.tray.widgets import ask
from voiceveil.keeps import EITHER_OR, KEEPS, check_keeps
from voiceveil.levels import Level
from voiceveil.treatment import Strength, Treatment


class Actions:
    def __init__(self, backend: Backend, parent: QWidget) -> None:
        self._backend, self._parent = backend, parent
        self.quit_warning: Callable[[], str] = lambda: ""

    def _confirm_lowering(
        self, consequence: str, choice: str, action: Callable[[], object], ask_if_unknown: bool
    ) -> None:
        def decide(listeners: tuple[str, ...] | None) -> None:
            if listeners or (listeners is None and ask_if_unknown):
                who = f"Recording now: {', '.join(listeners)}." if listeners else "An app may be recording."
                ask(self._parent, f"{who}\n\n{consequence}", {choice: action})
            else:
                action()

        self._backend.submit(filter_listeners, decide)

    def _change(
        self, request: requests.Request, treatment: Treatment, button: str, ask_if_unknown: bool = False
    ) -> None:
        """Asks first if `request` would lower the protection to `treatment`."""
        if treatment.is_weaker_than(self._backend.status.treatment):
            ask_if_unknown |= treatment.strength < Strength.VOICE_HIDDEN
            self._confirm_lowering(
                f"After this change: {what_others_hear(treatment)}",
                button,
                lambda: self._backend.send(request),
                ask_if_unknown,
            )
        else:
            self._backend.send(request)

    def set_level(self, level: Level) -> None:
        def change() -> None:
            treatment = replace(self._backend.status.treatment, level=level)
            # To leave words is to end redaction, which must not go unnoticed.
            ends_redaction = treatment.redact and level is not Level.WORDS
            self._change(requests.SetLevel(level), treatment, f"&Switch to {level}", ends_redaction)

        if level is Level.WORDS:
            with_models(self._backend, self._parent, {"redact": self._backend.status.treatment.redact}, change)
        else:
            change()

    def set_kept(self, name: str, kept: bool) -> None:
        names = set(self._backend.status.keep) - {name}
        if not kept:
            self._backend.send(requests.SetKeeps(check_keeps(names)))
            return
        if name in EITHER_OR:
            names -= EITHER_OR
        request = requests.SetKeeps(check_keeps(names | {name}))
        consequence = f"At veil, others will hear {KEEPS[name].heard}: {KEEPS[name].cost}"
        self._confirm_lowering(consequence, f"&Keep {name}", lambda: self._backend.send(request), True)

    def set_redaction(self, redact: bool) -> None:
        treatment = replace(self._backend.status.treatment, redact=redact)
        self._change(requests.SetRedaction(redact), treatment, "&Stop redacting", ask_if_unknown=True)

    def toggle(self) -> None:
        """Says which way it means, in case a key has muted the filter since the window last looked."""
        status = self._backend.status
        if status.level is Level.MUTE and status.unmuted_level:
            self._change(requests.Unmute(), replace(status.treatment, level=status.unmuted_level), "&Unmute")
        else:
            self._backend.send(requests.Mute())

    def quit(self) -> None:
        def end(release: bool) -> None:
            self._backend.submit(lambda: stop_service(release), lambda _: QApplication.exit())

        def release() -> None:
            self._confirm_lowering("Others will hear your real voice.", "&Use my real voice", lambda: end(True), False)

        question = "After you quit, apps that use the microphone “voiceveil” hear silence, until you start it again."
        question = f"{question}\n\n{self.quit_warning()}".strip()
        ask(self._parent, question, {"&Quit": lambda: end(False), "Quit and &give back the real microphone": release})
