"""The switch "only my voice", and voiceprints."""

from collections.abc import Callable

from PyQt6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from voiceveil.app.store.peers import load_peers
from voiceveil.app.store.settings import load_settings
from voiceveil.app.tray import widgets
from voiceveil.app.tray.actions import Actions
from voiceveil.app.tray.backend import Backend, change_settings
from voiceveil.app.tray.controls import KeepChoice
from voiceveil.app.voiceprints import device, own_voice
from voiceveil.app.voiceprints.sample import ENROLMENT_S, PROOF_S, recordings_of, voice_point
from voiceveil.dsp.graph import Samples
from voiceveil.models.speaker import SpeakerModel, load_speaker_model

_ONLY_ME = "It silences most of what others near you say, and a little of what you say. It adds 0.7 s of delay."
_VOICEPRINTS = (
    "A paired device can check that it is you without getting your voice. Any other name tries that out here. "
    "A recording of you also passes, so a voiceprint alone must not guard anything of value."
)


def _hear(model: SpeakerModel, seconds: tuple[int, int]) -> Samples:
    return voice_point(recordings_of([], seconds[0]), model, seconds[1])


class VoicePage(QWidget):
    def __init__(self, backend: Backend, actions: Actions) -> None:
        super().__init__()
        self.keep = KeepChoice(backend, actions)
        self._backend, self._knows_voice = backend, False
        self.only_me, self.learn = (
            QCheckBox("Let only my voice &through"),
            widgets.button("&Learn my voice", self._learn),
        )
        self.service = widgets.choice({}, "Service")
        self.service.setEditable(True)
        self.encrypted, self.outcome = QCheckBox("Enroll for encrypted matching"), widgets.label(bold=True)
        self.enroll, self.verify = widgets.button("&Enroll", self._enroll), widgets.button("&Verify", self._verify)
        self.revoke = widgets.button("&Revoke", self._revoke)
        rows = QVBoxLayout(self)
        rows.addWidget(self.keep)
        rows.addSpacing(10)
        rows.addLayout(widgets.row(self.only_me, self.learn))
        rows.addWidget(widgets.label(_ONLY_ME, scale=0.9))
        rows.addSpacing(10)
        rows.addWidget(widgets.label("Voiceprint for the service"))
        rows.addLayout(widgets.row(self.service, self.enroll, self.verify, self.revoke))
        for widget in (self.encrypted, widgets.label(_VOICEPRINTS, scale=0.9), self.outcome):
            rows.addWidget(widget)
        rows.addStretch()
        self.only_me.clicked.connect(self._switch)

    def showEvent(self, event: object) -> None:
        def look_up() -> tuple[bool, bool, list[str]]:
            receivers = [peer.name for peer in load_peers().values() if peer.address]
            return load_settings().only_my_voice, own_voice.is_stored(), sorted({*device.enrolled(), *receivers})

        self._backend.submit(look_up, self._show)

    def _show(self, found: tuple[bool, bool, list[str]]) -> None:
        typed, (on, self._knows_voice, services) = self.service.currentText(), found
        self.only_me.setChecked(on)
        self.service.clear()
        self.service.addItems(services)
        self.service.setCurrentText(typed or next(iter(services), "trial"))

    def _do(self, speaking_s: int, work: Callable[[SpeakerModel], str]) -> None:
        def done(outcome: str = "") -> None:
            self.setEnabled(True)
            self.outcome.setText(outcome)
            self.showEvent(None)

        self.setEnabled(False)
        self.outcome.setText(f"Speak for {speaking_s} seconds. No sound is stored." if speaking_s else "")
        self._backend.submit(lambda: work(load_speaker_model(load_settings().speaker_model)), done, done)

    def _switch(self, on: bool) -> None:
        if on and not self._knows_voice:
            self._learn()
        else:
            self._backend.submit(lambda: change_settings(only_my_voice=on), self.showEvent)

    def _learn(self) -> None:
        def learn(model: SpeakerModel) -> str:
            own_voice.store_template(_hear(model, ENROLMENT_S), model)
            change_settings(only_my_voice=True)
            return "Your voice is learnt, and stays on this device."

        self._do(ENROLMENT_S[0], learn)

    def _enroll(self) -> None:
        name, encrypted = self.service.currentText(), self.encrypted.isChecked()
        self._do(ENROLMENT_S[0], lambda model: device.enroll(name, model, lambda: _hear(model, ENROLMENT_S), encrypted))

    def _verify(self) -> None:
        name = self.service.currentText()

        def verify(model: SpeakerModel) -> str:
            matches = device.verify(name, model, lambda: _hear(model, PROOF_S))
            return "The voice matches." if matches else "The voice does not match."

        self._do(PROOF_S[0], verify)

    def _revoke(self) -> None:
        name = self.service.currentText()
        widgets.ask(
            self, f"Revoke the voiceprint at {name}?", {"&Revoke": lambda: self._do(0, lambda _: device.revoke(name))}
        )
