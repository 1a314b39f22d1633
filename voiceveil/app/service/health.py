"""The service's state, derived from what its threads last did."""

import time

from voiceveil.app.audio.router import Router
from voiceveil.app.control.status import LOADING
from voiceveil.app.service.engine import Engine

SILENT_AFTER_S = 0.5
STUCK_AFTER_S = 3.0
_OVERLOADED = 0.9


def condition(engine: Engine, router: Router | None, piped: bool, link_problem: str | None) -> tuple[str, str | None]:
    """The state and its cause. `protecting` needs frames that were really processed a moment ago."""
    now = time.monotonic()
    if router and (router.failure or now - router.checked_at > STUCK_AFTER_S):
        return "failed", router.failure or "The sound server does not answer. Restart it."
    if failure := link_problem or engine.output_failure or engine.switch.failure:
        return "failed", failure
    late = now - (engine.busy_since or now) > SILENT_AFTER_S or now - engine.late_at < 2 * SILENT_AFTER_S
    if (late and not engine.switch.loading) or (engine.load > _OVERLOADED and not piped):
        return "failed", "The filter can't keep up. Close other programs."
    if engine.switch.level == "mute":
        return "muted", None
    if engine.switch.loading:
        return "no_input", LOADING
    if router and not piped and router.routing.problem:
        return "no_input", router.routing.problem
    if now - engine.processed_at > SILENT_AFTER_S:
        return "no_input", engine.input_failure or "No sound arrives, or nothing reads the output."
    return "protecting", None
