"""The streams that give sound."""

import numpy as np

from voiceveil.app.service.stream import Stream
from voiceveil.app.service.words_client import WordsClient
from voiceveil.dsp.graph import Node, Samples, silence

_FADE_S = 0.005


class SoundStream(Stream[Samples]):
    """Fades a node in and out, so that a change makes no click."""

    def __init__(self, node: Node, rate_hz: int) -> None:
        self._node, self.delay_s = node, node.delay_s
        self._fade_samples, self._position = round(_FADE_S * rate_hz), 0

    def process(self, block: Samples) -> Samples:
        output = self._node.process(block)
        if self._position < self._fade_samples:
            gains = np.minimum(1, (self._position + np.arange(len(output))) / self._fade_samples)
            output, self._position = np.asarray(output * gains, np.float32), self._position + len(output)
        return output

    def fade_out(self, block: Samples) -> Samples:
        last = self.process(block[: self._fade_samples])
        return np.pad(last * np.linspace(1, 0, len(last), dtype=np.float32), (0, len(block) - len(last)))

    def finish(self) -> Samples:
        return silence(0)

    def reset(self) -> None:
        self._node.reset()
        self._position = 0


class _Playback:
    """The node that plays the worker's sentences one after another."""

    delay_s = 0.0

    def __init__(self, client: WordsClient) -> None:
        self._client, self._playing = client, silence(0)

    def process(self, block: Samples) -> Samples:
        if not self._client.send(block):
            self._playing = silence(0)
        while len(self._playing) < len(block) and (sentence := self._client.next_sentence()):
            self._playing = np.concatenate([self._playing, sentence.audio])
        output, self._playing = self._playing[: len(block)], self._playing[len(block) :]
        return np.pad(output, (0, len(block) - len(output)))

    def rest(self) -> Samples:
        return np.concatenate([self._playing, *(each.audio for each in iter(self._client.next_sentence, None))])

    def reset(self) -> None:
        self._playing = silence(0)


class SpokenWordsStream(SoundStream):
    def __init__(self, client: WordsClient, rate_hz: int) -> None:
        self._client, self._playback = client, _Playback(client)
        super().__init__(self._playback, rate_hz)

    @property
    def loading(self) -> bool:
        return self._client.loading

    @property
    def problem(self) -> str | None:
        return self._client.problem

    def finish(self) -> Samples:
        self._client.finish()
        return self._playback.rest()

    def reset(self) -> None:
        """A stall drops nothing, as phrases come late anyway. The worker drops those that are too old."""

    def discard(self) -> None:
        self._client.discard()
        super().reset()
