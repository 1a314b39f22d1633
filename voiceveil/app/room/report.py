"""What the running filter says of the room."""

from dataclasses import dataclass

from voiceveil.app.control import client, requests
from voiceveil.app.room.estimate import Estimate


@dataclass(frozen=True)
class RoomReport:
    """Each entry of `history` is an age in seconds, with that estimate's `secret_ok` and `others_present`."""

    now: Estimate
    history: list[tuple[float, float | None, bool | None]]
    problem: str | None


def live_report() -> RoomReport | None:
    """None if no filter runs."""
    if not (answer := client.ask_if_running(requests.GetRoom())):
        return None
    history = [(age_s, secret_ok, others) for age_s, secret_ok, others in answer["history"]]
    return RoomReport(Estimate.from_json(answer["now"]), history, answer["problem"])
