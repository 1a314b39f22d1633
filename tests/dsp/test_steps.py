import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voiceveil.dsp.steps import StepCutter, padded_steps


@given(st.lists(st.integers(0, 100)), st.integers(1, 30))
def test_the_steps_do_not_depend_on_how_the_stream_arrives(cuts, step_samples):
    audio, cutter = np.arange(1, 101, dtype=np.float32), StepCutter(step_samples)
    steps = np.concatenate([cutter.cut(block) for block in np.split(audio, sorted(cuts))])
    assert np.array_equal(steps, padded_steps(audio, step_samples)[: 100 // step_samples])
    assert np.array_equal(np.concatenate([steps.ravel(), cutter.waiting]), audio)
