"""How much privacy has been spent on each peer.

It lies outside the vault, since erasing the data must not give the budget back. It holds key fingerprints and sums.
"""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from voiceveil.app.store import vault
from voiceveil.app.store.formats import Format
from voiceveil.errors import UserError

BUDGET_EPSILON = 6.0
_FILE_NAME = "budget.json"
_REMEDY = (
    "No statistics are shared until you restore it from a backup. Deleting it starts every budget anew, which lets "
    "a peer learn more than its budget allows."
)


@dataclass(frozen=True)
class _Budget:
    spent: dict[str, Annotated[float, msgspec.Meta(ge=0)]]


_FORMAT = Format(_Budget)


def spent() -> dict[str, float]:
    """By the peer's id."""
    path = vault.data_folder() / _FILE_NAME
    return _FORMAT.decode(path.read_bytes(), path, _REMEDY).spent if path.exists() else {}


def left_for(peer_id: str) -> float:
    return BUDGET_EPSILON - spent().get(peer_id, 0)


def check(peer_id: str, name: str, epsilon: float) -> None:
    if (left := left_for(peer_id)) < epsilon - 1e-9:
        raise UserError(
            f"This would cost epsilon {epsilon:.2f}, and {left:.2f} of {BUDGET_EPSILON:.0f} is left for {name}. "
            "The budget does not come back, so nothing was shared."
        )


def charge(peer_id: str, name: str, epsilon: float) -> None:
    """On disk before anything leaves, so that a crash can waste budget but never save it."""
    with vault.locked():
        check(peer_id, name, epsilon)
        sums = spent()
        sums[peer_id] = sums.get(peer_id, 0) + epsilon
        vault.write_privately(vault.data_folder() / _FILE_NAME, _FORMAT.encode(_Budget(sums)))
