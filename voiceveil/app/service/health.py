"""The service's state, derived from what its threads last did."""

import time

from voiceveil.app.audio.router import Router
from voiceveil.app.control.status import LOADING, RESTING, State
from voiceveil.app.service.engine import Engine

SILENT_AFTER_S = 0.5
STUCK_AFTER_S = 3.0
_OVERLOADED = 0.9


def condition(
    engine: Engine[object], router: Router | None, *, piped: bool, muted: bool, loading: bool, link_problem: str | None
) -> tuple[State, str | None]:
    """The state and its cause. `protecting` needs frames that were really processed a moment ago."""
    now = time.monotonic()
    if router and (router.failure or now - router.checked_at > STUCK_AFTER_S):
        return State.FAILED, router.failure or "The sound server does not answer. Restart it."
    if failure := link_problem or engine.output_failure or engine.switch.problem:
        return State.FAILED, failure
    if muted:
        return State.MUTED, None
    late = now - (engine.busy_since or now) > SILENT_AFTER_S or now - engine.late_at < 2 * SILENT_AFTER_S
    if (late and not loading) or (engine.load > _OVERLOADED and not piped):
        return State.FAILED, "The filter can't keep up. Close other programs."
    if loading:
        return State.NO_INPUT, LOADING
    if router and not piped and router.routing.problem:
        return State.NO_INPUT, router.routing.problem
    if router and router.routing.blockage:
        return State.NO_INPUT, router.routing.blockage
    if router and not piped and router.is_resting:
        return State.NO_INPUT, RESTING
    if now - engine.processed_at > SILENT_AFTER_S:
        return State.NO_INPUT, engine.input_failure or "No sound arrives, or nothing reads the output."
    return State.PROTECTING, None
