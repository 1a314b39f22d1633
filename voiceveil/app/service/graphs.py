"""Makes the graph for a plan, with sound or packets as its output."""

import abc
import time
from collections import deque
from typing import Generic

from voiceveil.app.peering.outbox import Outbox, Outgoing
from voiceveil.app.service.controller import Plan
from voiceveil.app.service.packet_streams import CodesStream, OpusStream, PacketStream, TextStream
from voiceveil.app.service.sound_streams import SoundStream, SpokenWordsStream
from voiceveil.app.service.stream import Output, Stream
from voiceveil.app.service.switch import Graph
from voiceveil.app.service.words_client import WordsClient
from voiceveil.app.service.words_worker import WorkerOptions
from voiceveil.app.store.aliases import draw_seed, resolve_voice
from voiceveil.app.voiceprints.own_voice import load_template
from voiceveil.dsp.graph import Chain, Mute, Node, Samples, silence
from voiceveil.filter import CallFilter, Filter
from voiceveil.levels import Level
from voiceveil.models.own_voice_gate import OwnVoiceGate
from voiceveil.models.speaker import load_speaker_model
from voiceveil.treatment import Strength, Treatment
from voiceveil.voices import DEFAULT_VOICE, VOICES
from voiceveil.words.choices import WordsChoices

_SHOWN_SENTENCES, _SHOWN_S = 30, 120


class GraphFactory(abc.ABC, Generic[Output]):
    """`lossless` is for input from a pipe, of which nothing is dropped."""

    silent: Stream[Output]

    def __init__(self, rate_hz: int, lossless: bool) -> None:
        self._rate_hz, self._lossless = rate_hz, lossless
        self._client: WordsClient | None = None
        self._spoken: deque[tuple[float, str]] = deque(maxlen=_SHOWN_SENTENCES)

    def warm_up(self) -> None:
        """Loads and compiles now what a later change of level will need."""
        for level in (Level.VEIL, Level.MASK):
            Filter(self._rate_hz, level)

    def make(self, plan: Plan) -> Graph[Output]:
        gate = self._gate(plan.speaker_model)
        if plan.words:
            voice = plan.treatment.voice
            return Graph(self._words_stream(plan.words, voice if voice in VOICES else DEFAULT_VOICE), gate)
        self.close()
        return Graph(self._voice_stream(plan.treatment), gate)

    @abc.abstractmethod
    def limit_to(self, treatment: Treatment) -> None:
        """From now on nothing else may leave, even if it is made already."""

    @abc.abstractmethod
    def _voice_stream(self, treatment: Treatment) -> Stream[Output]: ...

    @abc.abstractmethod
    def _words_stream(self, choices: WordsChoices, voice: str) -> Stream[Output]: ...

    def _filter(self, treatment: Treatment) -> Filter:
        voice, seed = resolve_voice(treatment.voice), draw_seed(treatment.voice)
        return CallFilter(self._rate_hz, treatment.level, voice, treatment.keeps, seed)

    def _gate(self, speaker_model: str | None) -> Node:
        if speaker_model is None:
            return Chain()
        model = load_speaker_model(speaker_model)
        gate = OwnVoiceGate(self._rate_hz, model, load_template(model))
        gate.process(silence(self._rate_hz // 5))  # compiles
        gate.reset()
        return gate

    def _words_client(self, choices: WordsChoices, voice: str | None) -> WordsClient:
        """The worker takes seconds to start, so it stays for as long as it fits."""
        options = WorkerOptions(choices, voice, self._rate_hz, self._lossless)
        if not self._client or self._client.options != options:
            self.close()
            self._client = WordsClient(options, lambda text: self._spoken.append((time.monotonic(), text)))
        return self._client

    def forget_old_sentences(self) -> None:
        while self._spoken and self._spoken[0][0] < time.monotonic() - _SHOWN_S:
            self._spoken.popleft()

    def spoken_lately(self) -> list[str]:
        return [text for _, text in list(self._spoken)]

    def close(self) -> None:
        if client := self._client:
            client.close()
        self._client = None


class SoundGraphs(GraphFactory[Samples]):
    def __init__(self, rate_hz: int, lossless: bool) -> None:
        super().__init__(rate_hz, lossless)
        self.silent = SoundStream(Mute(), rate_hz)

    def limit_to(self, treatment: Treatment) -> None:
        """Sound is played as it is made, so none is waiting."""

    def _voice_stream(self, treatment: Treatment) -> Stream[Samples]:
        return SoundStream(self._filter(treatment), self._rate_hz)

    def _words_stream(self, choices: WordsChoices, voice: str) -> Stream[Samples]:
        return SpokenWordsStream(self._words_client(choices, voice), self._rate_hz)


class PacketGraphs(GraphFactory[list[Outgoing]]):
    def __init__(self, rate_hz: int, lossless: bool, outbox: Outbox) -> None:
        super().__init__(rate_hz, lossless)
        self.silent, self._outbox = PacketStream(), outbox

    def limit_to(self, treatment: Treatment) -> None:
        self._outbox.limit_to(treatment.strength)

    def _voice_stream(self, treatment: Treatment) -> Stream[list[Outgoing]]:
        if treatment.strength is Strength.VOICE_HIDDEN:
            return CodesStream(self._rate_hz, resolve_voice(treatment.voice), draw_seed(treatment.voice))
        return OpusStream(self._filter(treatment), self._rate_hz)

    def _words_stream(self, choices: WordsChoices, voice: str) -> Stream[list[Outgoing]]:
        return TextStream(self._words_client(choices, voice=None), voice)
