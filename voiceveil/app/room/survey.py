"""Turns what the room model hears, window by window, into an estimate."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from voiceveil.app.room.advice import AdviceModel, features_of
from voiceveil.app.room.estimate import Estimate
from voiceveil.app.store.settings import MICROPHONES_M
from voiceveil.dsp.acoustics import privacy_distance_m
from voiceveil.dsp.filterbank import RATE_HZ
from voiceveil.dsp.graph import Samples, silence
from voiceveil.models.room import Acoustics, measure_room

WINDOW_S, SHORTEST_S = 10, 3
_DEAD_DB = -100
_SPEAKING_ABOVE = 0.8
_LARGEST_RT60_ERROR = 0.3
_SNR_ERROR_DB = 3
# A lone talker who is this much weaker, and this much more reverberant, than the user was is someone else.
_WEAKER_DB, _FARTHER_DB = 8, 5
_USER_MEMORY_S, _ACOUSTICS_MEMORY_S, _OTHERS_MEMORY_S = 600, 30, 6


def measure_window(audio: Samples) -> Acoustics | None:
    """None for too little sound, or a dead microphone."""
    heard = measure_room(audio) if len(audio) >= SHORTEST_S * RATE_HZ else None
    return heard if heard and heard.level_db > _DEAD_DB else None


def _is_bystander(heard: Acoustics, spoken: Sequence[Acoustics]) -> bool:
    user = max(spoken, key=lambda each: each.level_db)
    return heard.level_db < user.level_db - _WEAKER_DB and heard.direct_db < user.direct_db - _FARTHER_DB


def _estimate(spoken: Sequence[Acoustics], others: bool, microphone: str, advice_model: AdviceModel) -> Estimate:
    if not spoken:
        return Estimate(others_present=others)
    clear = [each for each in spoken if each.rt60_error < _LARGEST_RT60_ERROR]
    rt60_s = float(np.median([each.rt60_s for each in clear or spoken]))
    snr_db, direct_db = np.median([(each.snr_db, each.direct_db) for each in spoken], 0).tolist()
    snrs_db = np.median([each.octave_snrs_db for each in spoken], 0)
    low_m, usual_m, high_m = (
        round(privacy_distance_m(distance_m, direct_db, rt60_s, snrs_db + error_db), 1)
        for distance_m, error_db in zip(MICROPHONES_M[microphone], (-_SNR_ERROR_DB, 0, _SNR_ERROR_DB), strict=True)
    )
    features = features_of(usual_m, others, rt60_s, snr_db, snrs_db[4:6].mean() - snrs_db[:2].mean())
    return Estimate(
        rt60_s=round(rt60_s, 2) if clear else None,
        snr_db=round(snr_db, 1),
        others_present=others,
        overheard_m=usual_m,
        overheard_range_m=(min(low_m, usual_m), max(high_m, usual_m)),
        secret_ok=advice_model.secret_ok(features),
        loudness=advice_model.loudness(features),
        features=features,
    )


def survey_recording(blocks: Iterable[Samples], microphone: str, advice_model: AdviceModel) -> Estimate:
    """The median over 16 kHz audio of any length. Others count as present if a quarter of it has them."""
    windows, last, waiting = [], silence(0), silence(0)
    for block in blocks:
        waiting = np.concatenate([waiting, block])
        while len(waiting) >= WINDOW_S * RATE_HZ:
            last, waiting = np.split(waiting, [WINDOW_S * RATE_HZ])
            windows.append(measure_window(last))
    if len(waiting) >= SHORTEST_S * RATE_HZ:
        windows.append(measure_window(np.concatenate([last, waiting])[-WINDOW_S * RATE_HZ :]))
    if not (heard := [each for each in windows if each]):
        return Estimate()
    talk = [each for each in heard if each.speaking > _SPEAKING_ABOVE]
    loudest = sorted(talk, key=lambda each: each.level_db)[-1:]
    spoken = [each for each in talk if not _is_bystander(each, loudest)]
    with_others = sum(each.others > 0.5 for each in heard if each.speaking <= _SPEAKING_ABOVE)
    with_others += sum(each.others > 0.5 for each in spoken) + len(talk) - len(spoken)
    return _estimate(spoken, with_others >= len(heard) / 4, microphone, advice_model)


class RunningSurvey:
    """Follows a live microphone, and remembers the user through their pauses."""

    def __init__(self) -> None:
        self._spoken: deque[tuple[float, Acoustics]] = deque()
        self._others: deque[tuple[float, float]] = deque()

    def update(self, heard: Acoustics | None, now_s: float, microphone: str, advice_model: AdviceModel) -> Estimate:
        for memory, span_s in ((self._spoken, _USER_MEMORY_S), (self._others, _OTHERS_MEMORY_S)):
            while memory and memory[0][0] <= now_s - span_s:
                memory.popleft()
        if heard is None:
            return Estimate()
        others = heard.others
        if heard.speaking > _SPEAKING_ABOVE:
            if self._spoken and _is_bystander(heard, [each for _, each in self._spoken]):
                others = 1
            else:
                self._spoken.append((now_s, heard))
        self._others.append((now_s, others))
        lately = [each for then_s, each in self._spoken if then_s > now_s - _ACOUSTICS_MEMORY_S][-5:]
        return _estimate(lately, bool(np.median([each for _, each in self._others]) > 0.5), microphone, advice_model)
