"""Decides where a speaker's real voice may pass: only where nobody who is protected can be heard."""

import itertools

import numpy as np

from voiceveil.app.files.masks import Mask, covered, frame_count, runs
from voiceveil.app.files.rows import Action, Row
from voiceveil.app.files.speakers import Frames
from voiceveil.dsp.graph import Samples
from voiceveil.models.speaker import SpeakerModel, unit

_MARGIN_S = 0.2
_WINDOW_FRAMES, _HOP_FRAMES = 100, 20
# A pause may hold a murmur that the detector missed, so only the edges of speech pass with it. A short stretch between
# doubtful ones has passed by chance.
_EDGE_FRAMES, _FEWEST_FRAMES = 10, 50
# A window passes if it is this like its speaker, and this much more like them than like anyone who is protected.
_LEAST_LIKENESS, _LEAST_LEAD = 0.3, 0.2


def _windows(mask: Mask, frames: Frames, model: SpeakerModel) -> tuple[list[np.ndarray], Samples]:
    """Overlapping windows over the speech in `mask`, and the voice in each."""
    spoken = np.flatnonzero(mask[: len(frames.speaking)] & frames.speaking[: len(mask)])
    last = max(0, len(spoken) - _WINDOW_FRAMES)
    starts = [*range(0, last, _HOP_FRAMES), last] if len(spoken) else []
    windows = [spoken[start : start + _WINDOW_FRAMES] for start in starts]
    points = [model.embed_bands(frames.bands[window].astype(np.float32)) for window in windows]
    return windows, np.array(points, np.float32).reshape(-1, model.dimensions)


def _protected_voices(rows: list[Row], own: frozenset[str], frames: Frames, model: SpeakerModel) -> Samples:
    """Each from the stretches in which they speak alone, if there are any."""
    count, voices = frame_count(rows), np.zeros((0, model.dimensions), np.float32)
    kept = [row for row in rows if row.action is Action.KEEP]
    for speaker in {row.speaker for row in kept} - own:
        theirs = covered((row for row in kept if row.speaker == speaker), count, 1)[:, 0]
        alone = theirs & ~covered((row for row in kept if row.speaker != speaker), count, 1)[:, 0]
        voices = np.vstack([voices, unit(_windows(alone if alone.any() else theirs, frames, model)[1].sum(0))])
    return voices


def _sounding_like_one(mask: Mask, protected: Samples, frames: Frames, model: SpeakerModel) -> Mask:
    """The frames of `mask` for which every window has the voice that most of them have."""
    windows, points = _windows(mask, frames, model)
    rival, is_sure = (points @ protected.T).max(1, initial=0), np.ones(len(points), bool)
    for _ in range(2):  # the second time, turns with the wrong label no longer count towards the voice
        likeness = points @ unit(points[is_sure].sum(0))
        is_sure = (likeness > _LEAST_LIKENESS) & (likeness - rival > _LEAST_LEAD)
    sure, reach = np.zeros(len(mask), bool), np.arange(-_EDGE_FRAMES, _EDGE_FRAMES + 1)
    for wanted in (True, False):
        for window in itertools.compress(windows, is_sure == wanted):
            sure[(window[:, None] + reach).clip(0, len(mask) - 1)] = wanted
    for start, end in runs(sure):
        sure[start:end] &= end - start >= _FEWEST_FRAMES
    return sure & mask


def own_frames(rows: list[Row], own: frozenset[str], frames: Frames, model: SpeakerModel) -> Mask:
    """The rows may miss an interjection or give a turn to the wrong speaker, so the sound must agree with them."""
    count, channels = frame_count(rows), frames.powers.shape[1]
    others = [row for row in rows if row.speaker not in own or row.action is not Action.KEEP]
    barred = covered(others, count, 1) | covered((r for r in others if r.action is Action.KEEP), count, 1, _MARGIN_S)
    protected, passing = _protected_voices(rows, own, frames, model), np.zeros((count, channels), bool)
    for speaker in own:
        theirs = covered((row for row in rows if row.speaker == speaker), count, channels) & ~barred
        passing |= theirs & _sounding_like_one(np.asarray(theirs.any(1)), protected, frames, model)[:, None]
    return passing
