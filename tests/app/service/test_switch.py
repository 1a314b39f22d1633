import time

import numpy as np
import pytest

from tests.speech import RATE, holds_raw_voice, is_veiled_speech
from voiceveil import Filter
from voiceveil.app.service.sound_streams import SoundStream
from voiceveil.app.service.switch import Graph, Switch
from voiceveil.dsp.graph import Mute
from voiceveil.models.runtime import StreamingModel

TONE = (0.5 * np.cos(2 * np.pi * 100 * np.arange(RATE) / RATE)).astype(np.float32)


def graph(level):
    return Graph(SoundStream(Filter(RATE, level), RATE))


def switch_to(selected):
    switch = Switch(SoundStream(Mute(), RATE))
    switch.select(selected)
    return switch


def run(switch, audio):
    return np.concatenate([switch.process(block) for block in np.split(audio, range(160, len(audio), 160))])


@pytest.mark.parametrize("level", [None, "veil"])
def test_raising_the_level_ends_the_own_voice_within_10_ms_and_without_a_click(level, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0)
    switch = switch_to(graph("mask"))
    before = run(switch, TONE)
    switch.select(level and graph(level))
    after = run(switch, TONE)
    assert np.abs(before[-10:]).mean() > 0.2 and np.abs(after[70:80]).max() < 0.15 and not after[80:].any()
    assert np.abs(after[:10]).mean() > 0.2


def test_input_that_comes_long_after_a_mute_is_not_even_faded():
    switch = switch_to(graph("mask"))
    run(switch, TONE)
    switch.select(None)
    time.sleep(0.15)
    assert not run(switch, TONE).any()


def test_nothing_said_before_or_during_a_mute_comes_out_after_it(speech):
    switch = switch_to(veil := graph("veil"))
    assert run(switch, speech[:RATE])[-1600:].any()
    switch.select(None)
    assert not run(switch, speech[RATE : 2 * RATE])[80:].any()
    switch.select(veil)
    assert not run(switch, np.zeros(RATE, np.float32)).any()


@pytest.mark.parametrize("fault", [lambda _: 1 / 0, lambda output: output * np.nan])
@pytest.mark.parametrize("output_rows", [2, 4], ids=["encoder", "voice"])
def test_a_failing_model_gives_silence_and_is_tried_again(speech, monkeypatch, fault, output_rows):
    switch, step = switch_to(graph("veil")), StreamingModel.step

    def failing(model, values):
        output = step(model, values)
        return fault(output) if len(output) == output_rows else output

    with monkeypatch.context() as patch:
        patch.setattr(StreamingModel, "step", failing)
        assert not run(switch, speech).any() and "model failed" in switch.problem
    time.sleep(1.1)
    output = run(switch, speech)
    assert is_veiled_speech(output) and not holds_raw_voice(output) and switch.problem is None
