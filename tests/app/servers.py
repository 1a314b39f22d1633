"""Marks that narrow the fixture `desktop` to the sound servers on which a test can tell something new."""

import pytest

from benchmarks.testbed.sound_server import NEWER_PIPEWIRE


def _on(*servers):
    return pytest.mark.parametrize("desktop", servers, indirect=True)


on_each_kind_of_server = _on("pulse", NEWER_PIPEWIRE)
on_pipewire = _on("pipewire", NEWER_PIPEWIRE)
on_newer_pipewire = _on(NEWER_PIPEWIRE)
