"""Opens the stream of each level."""

import time
from collections import deque

from voiceveil.app.peering.outbox import CodesStream, OpusStream, Outbox
from voiceveil.app.service.switch import Stream
from voiceveil.app.service.words_stream import WordsStream
from voiceveil.app.service.words_worker import Orders
from voiceveil.app.store.aliases import resolve_voice
from voiceveil.app.store.settings import Settings
from voiceveil.app.voiceprints.own_voice import load_template
from voiceveil.dsp.graph import silence
from voiceveil.filter import Filter
from voiceveil.models.own_voice_gate import OwnVoiceGate
from voiceveil.models.speaker import load_speaker_model
from voiceveil.voices import DEFAULT_VOICE, VOICES
from voiceveil.words.choices import WordsChoices

_SHOWN_SENTENCES, _SHOWN_S = 30, 120


class Streams:
    """`patient` is for input from a pipe, of which nothing is dropped. With an `outbox`, the streams post to it."""

    def __init__(
        self, rate_hz: int, choices: WordsChoices, keeps: tuple[str, ...], patient: bool, outbox: Outbox | None
    ) -> None:
        self._outbox, self._voice, self.keeps = outbox, DEFAULT_VOICE, keeps
        self.choices, self._rate_hz, self._patient = choices, rate_hz, patient
        self._words: WordsStream | None = None
        self._spoken: deque[tuple[float, str]] = deque(maxlen=_SHOWN_SENTENCES)
        for level in ("veil", "mask"):  # loads and compiles now what a later change will need
            Filter(rate_hz, level, DEFAULT_VOICE)

    def open(self, level: str, voice: str) -> Stream:
        # Muting must work even while an alias's secret is out of reach.
        drawn = resolve_voice(voice) if level == "veil" else DEFAULT_VOICE
        self._voice = voice if voice in VOICES else DEFAULT_VOICE
        orders = Orders(self.choices, None if self._outbox else self._voice, self._rate_hz, self._patient)
        sent_as = "mask" if level == "veil" and self.keeps else level
        if self._outbox:
            self._outbox.set_level(sent_as)
        # The worker takes seconds to start, so it stays through a mute.
        if self._words and level != "mute" and (level != "words" or self._words.orders != orders):
            self.close()
        if self._outbox and sent_as == "veil":
            return CodesStream(self._rate_hz, drawn, self._outbox)
        if level != "words":
            local = Filter(self._rate_hz, level, drawn, self.keeps)
            return OpusStream(self._rate_hz, local, self._outbox) if self._outbox and sent_as == "mask" else local
        self._words = self._words or WordsStream(orders, self._note)
        return self._words

    def gate(self, settings: Settings) -> Stream | str | None:
        """Of "only my voice". If it is on and can't work, the reason, and then nothing passes."""
        if not settings.only_my_voice:
            return None
        try:
            model = load_speaker_model(settings.speaker_model)
            gate = OwnVoiceGate(self._rate_hz, model, load_template(model))
        except (OSError, ValueError) as error:
            return str(error)
        gate.process(silence(self._rate_hz // 5))  # compiles
        return gate

    def _note(self, text: str) -> None:
        self._spoken.append((time.monotonic(), text))
        if self._outbox:
            self._outbox.post_text(text, self._voice)

    def spoken_lately(self) -> list[str]:
        """Also forgets what is older."""
        while self._spoken and self._spoken[0][0] < time.monotonic() - _SHOWN_S:
            self._spoken.popleft()
        return [text for _, text in list(self._spoken)]

    def close(self) -> None:
        if self._words:
            self._words.close()
        self._words = None
