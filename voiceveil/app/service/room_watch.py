"""Estimates the room on a thread of its own. The audio thread only hands it blocks."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np

from voiceveil.app.room.advice import AdviceModel
from voiceveil.app.room.estimate import HISTORY_S, PERIOD_S, Estimate
from voiceveil.app.room.report import RoomReport
from voiceveil.app.room.survey import WINDOW_S, RunningSurvey, measure_window
from voiceveil.app.store.settings import Settings
from voiceveil.dsp.filterbank import RATE_HZ, to_model_rate
from voiceveil.dsp.graph import Samples, silence
from voiceveil.errors import UserError, explain

_CALM_S = 60


class RoomWatch:
    """`on_others` and `on_less_private` are called once for each change, on this watch's thread."""

    def __init__(
        self, rate_hz: int, settings: Settings, on_others: Callable[[], None], on_less_private: Callable[[str], None]
    ) -> None:
        self._resampler = to_model_rate(rate_hz)
        self._on_others, self._on_less_private = on_others, on_less_private
        self._blocks: deque[Samples] = deque(maxlen=1_000)
        self._window, self._survey = silence(0), RunningSurvey()
        self._history: deque[tuple[float, Estimate]] = deque(maxlen=HISTORY_S // PERIOD_S)
        self._others_at = self._exposed_at = -float("inf")
        self._advice_model: AdviceModel | None = None
        self._problem: str | None = None
        self._settings = settings

    def reload(self, settings: Settings) -> None:
        if settings.when_others_heard != self._settings.when_others_heard:
            self._others_at = -float("inf")
        self._settings, self._advice_model = settings, None

    def hear(self, block: Samples) -> None:
        if self._settings.room:
            self._blocks.append(block)

    def report(self) -> RoomReport:
        history, now = list(self._history), time.monotonic()
        return RoomReport(
            history[-1][1] if history else Estimate(),
            [(round(now - then, 1), each.secret_ok, each.others_present) for then, each in history],
            self._problem if self._settings.room else "The estimator is off: the setting room is false.",
        )

    def run(self) -> None:
        while True:
            time.sleep(PERIOD_S)
            try:
                self.look(time.monotonic())
            except Exception as error:  # the filter goes on without it
                self._problem = f"The room estimator failed. {explain(error)}"
                self._history.append((time.monotonic(), Estimate()))

    def look(self, now: float) -> None:
        if blocks := [self._blocks.popleft() for _ in range(len(self._blocks))]:
            fresh = self._resampler.process(np.concatenate(blocks))
            self._window = np.concatenate([self._window, fresh])[-WINDOW_S * RATE_HZ :]
        else:
            self._window = silence(0)
        advice_model = self._advice_model = self._advice_model or self._learn()
        estimate = self._survey.update(
            measure_window(self._window), now, self._settings.microphone_distance, advice_model
        )
        before = self._history[-1][1] if self._history else Estimate()
        self._history.append((now, estimate))
        # Two estimates in a row must agree, and a change counts again only after a calm minute.
        if before.others_present and estimate.others_present:
            if now - self._others_at > _CALM_S:
                self._on_others()
            self._others_at = now
        if all(each.others_present if each.secret_ok is None else each.secret_ok < 0.5 for each in (before, estimate)):
            if now - self._exposed_at > _CALM_S:
                self._on_less_private(estimate.sentence())
            self._exposed_at = now

    def _learn(self) -> AdviceModel:
        """A locked key store must not stop the rule that raises the level."""
        self._problem = None
        try:
            return AdviceModel.from_answers()
        except (OSError, UserError) as error:
            self._problem = f"Your answers are not used. {error}"
            return AdviceModel()
