import time
from functools import partial

import numpy as np
import pytest

from tests.speech import RATE, holds_raw_voice, is_veiled_speech
from voiceveil import Filter
from voiceveil.app.service.switch import Switch
from voiceveil.models.runtime import StreamingModel


def run(switch, audio):
    return np.concatenate([switch.process(block) for block in np.split(audio, range(160, len(audio), 160))])


@pytest.mark.parametrize("level", ["mute", "veil"])
def test_raising_the_level_ends_the_own_voice_within_10_ms_and_without_a_click(level):
    switch = Switch(RATE, "mask", "neutral", partial(Filter, RATE))
    tone = (0.5 * np.cos(2 * np.pi * 100 * np.arange(RATE) / RATE)).astype(np.float32)
    before = run(switch, tone)
    switch.select(level, "neutral")
    after = run(switch, tone)
    assert np.abs(before[-10:]).mean() > 0.2 and np.abs(after[70:80]).max() < 0.15 and not after[80:].any()
    assert np.abs(after[:10]).mean() > 0.2


def test_nothing_said_before_or_during_a_mute_comes_out_after_it(speech):
    switch = Switch(RATE, "veil", "neutral", partial(Filter, RATE))
    assert run(switch, speech[:RATE])[-1600:].any()
    switch.select("mute", "neutral")
    assert not run(switch, speech[RATE : 2 * RATE])[80:].any()
    switch.select("veil", "neutral")
    assert not run(switch, np.zeros(RATE, np.float32)).any()


@pytest.mark.parametrize("fault", [lambda _: 1 / 0, lambda output: output * np.nan])
@pytest.mark.parametrize("output_width", [118, 244], ids=["encoder", "voice"])
def test_a_failing_model_gives_silence_and_is_tried_again(speech, monkeypatch, fault, output_width):
    switch, step = Switch(RATE, "veil", "neutral", partial(Filter, RATE)), StreamingModel.step

    def failing(model, values):
        output = step(model, values)
        return fault(output) if output.shape[-1] == output_width else output

    with monkeypatch.context() as patch:
        patch.setattr(StreamingModel, "step", failing)
        assert not run(switch, speech).any() and "model failed" in switch.failure
    time.sleep(1.1)
    output = run(switch, speech)
    assert is_veiled_speech(output) and not holds_raw_voice(output) and switch.failure is None
