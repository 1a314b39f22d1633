"""The streams that give the link's packets. Each takes whole steps of 40 ms."""

import numpy as np

from voiceveil.app.peering.outbox import Outgoing
from voiceveil.app.service.stream import Stream
from voiceveil.app.service.words_client import WordsClient
from voiceveil.dsp.frames import RATE_HZ
from voiceveil.dsp.graph import Node, Samples
from voiceveil.dsp.leveller import conditioner
from voiceveil.dsp.resample import Resampler
from voiceveil.filter import as_samples
from voiceveil.link.opus import OpusEncoder
from voiceveil.link.packets import PERIOD_S, Kind, Packet, text_packets
from voiceveil.models.anonymizer import Anonymizer
from voiceveil.models.encoder import Encoder

_QUIET = 0.01


class PacketStream(Stream[list[Outgoing]]):
    """By itself it gives nothing, as for mute."""

    def process(self, block: Samples) -> list[Outgoing]:
        return []

    def fade_out(self, block: Samples) -> list[Outgoing]:
        return []

    def finish(self) -> list[Outgoing]:
        return []

    def reset(self) -> None:
        pass


class CodesStream(PacketStream):
    """The first half of `veil`. The receiver runs the second."""

    delay_s = Anonymizer.delay_s

    def __init__(self, rate_hz: int, voice: str, seed: int | None = None) -> None:
        self._conditioner, self._encoder, self._voice = conditioner(rate_hz), Encoder(seed), voice

    def process(self, block: Samples) -> list[Outgoing]:
        codes = self._encoder.step(self._conditioner.process(as_samples(block)))
        return [Outgoing(Packet(Kind.CODES, self._voice, codes=codes), is_silent=codes.is_silent)]

    def reset(self) -> None:
        self._conditioner.reset()
        self._encoder.reset()


class OpusStream(PacketStream):
    """The sound of a node, for what the codes can't carry."""

    def __init__(self, node: Node, rate_hz: int) -> None:
        self._node, self._resampler, self._encoder = node, Resampler(rate_hz, RATE_HZ), OpusEncoder()
        self.delay_s = node.delay_s + PERIOD_S

    def process(self, block: Samples) -> list[Outgoing]:
        step = self._resampler.process(self._node.process(block))
        is_silent = bool(np.abs(step).max() < _QUIET)
        return [Outgoing(Packet(Kind.OPUS, content=content), is_silent) for content in self._encoder.encode(step)]

    def reset(self) -> None:
        self._node.reset()
        self._resampler.reset()
        self._encoder = OpusEncoder()  # it holds the last few milliseconds


class TextStream(PacketStream):
    def __init__(self, client: WordsClient, voice: str) -> None:
        self._client, self._voice = client, voice

    @property
    def loading(self) -> bool:
        return self._client.loading

    @property
    def problem(self) -> str | None:
        return self._client.problem

    def process(self, block: Samples) -> list[Outgoing]:
        self._client.send(block)
        return self._packets()

    def finish(self) -> list[Outgoing]:
        self._client.finish()
        return self._packets()

    def discard(self) -> None:
        self._client.discard()

    def _packets(self) -> list[Outgoing]:
        sentences = iter(self._client.next_sentence, None)
        return [Outgoing(packet) for each in sentences for packet in text_packets(each.text, self._voice)]
