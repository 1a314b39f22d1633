"""Graphs are built apart and swapped in whole."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.testbed.sound_server import wait_until
from tests.speech import RATE, holds_raw_voice, is_veiled_speech
from voiceveil.app.service.builder import Builder
from voiceveil.app.service.controller import Plan
from voiceveil.app.service.graphs import SoundGraphs
from voiceveil.app.service.switch import Switch
from voiceveil.levels import Level
from voiceveil.treatment import Treatment

MASK, VEIL = Plan(Treatment(Level.MASK)), Plan(Treatment(Level.VEIL))


class WatchedGraphs(SoundGraphs):
    """Makes the real graphs, but only while `may_build` is set."""

    def __init__(self):
        super().__init__(RATE, lossless=False)
        self.may_build, self.begun = threading.Event(), []
        self.may_build.set()

    def make(self, plan):
        self.begun.append(plan)
        self.may_build.wait()
        return super().make(plan)


@pytest.fixture
def parts(as_user):
    graphs = WatchedGraphs()
    switch = Switch(graphs.silent)
    builder = Builder(graphs, switch)
    threading.Thread(target=builder.run, daemon=True).start()
    return graphs, switch, builder


def heard(switch, speech):
    """But for the 10 ms in which an earlier graph may fade out."""
    switch.process(np.zeros(RATE // 100, np.float32))
    return switch.process(speech)


def settle(builder, plan, muted=False):
    builder.apply(plan, muted)
    wait_until(lambda: not builder.busy, 60)


def test_the_weak_level_ends_at_once_while_the_stronger_one_is_built(parts, speech):
    graphs, switch, builder = parts
    settle(builder, MASK)
    assert holds_raw_voice(heard(switch, speech))
    graphs.may_build.clear()
    builder.apply(VEIL, muted=False)
    assert not heard(switch, speech).any()
    graphs.may_build.set()
    settle(builder, VEIL)
    assert is_veiled_speech(heard(switch, speech))


def test_a_weak_graph_that_is_ready_too_late_is_never_used(parts, speech):
    graphs, switch, builder = parts
    graphs.may_build.clear()
    builder.apply(MASK, muted=False)
    wait_until(lambda: graphs.begun, 60)
    builder.apply(VEIL, muted=False)
    graphs.may_build.set()
    settle(builder, VEIL)
    assert graphs.begun == [MASK, VEIL] and is_veiled_speech(heard(switch, speech))


def test_a_new_call_gets_a_fresh_graph_and_an_unmute_does_not(parts):
    graphs, _, builder = parts
    for plan, muted in ((VEIL, False), (VEIL, True), (VEIL, False), (replace(VEIL, call=1), False)):
        settle(builder, plan, muted)
    assert [plan.call for plan in graphs.begun] == [0, 1]


def test_a_graph_that_cannot_be_built_gives_silence_and_the_reason(parts, speech):
    _, switch, builder = parts
    settle(builder, MASK)
    settle(builder, replace(MASK, speaker_model=""))
    assert not heard(switch, speech).any() and "only-me" in switch.problem
    settle(builder, MASK)
    assert holds_raw_voice(heard(switch, speech)) and switch.problem is None
