"""How much privacy has been spent on each peer.

It lies outside the vault, since erasing the data must not give the budget back. It holds key fingerprints and sums.
"""

import json

from voiceveil.app.store import vault
from voiceveil.errors import UserError

BUDGET_EPSILON = 6.0


def spent() -> dict[str, float]:
    path = vault.data_folder() / "budget.json"
    try:
        return dict(vault.parse(path.read_bytes(), path)["spent"]) if path.exists() else {}
    except (ValueError, KeyError) as error:
        raise UserError(f"The privacy budget {path} can't be read, so nothing is shared. Restore it.") from error


def check(peer_id: str, name: str, epsilon: float) -> None:
    if (left := BUDGET_EPSILON - spent().get(peer_id, 0)) < epsilon - 1e-9:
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
        content = json.dumps({"version": vault.VERSION, "spent": sums})
        vault.write_privately(vault.data_folder() / "budget.json", content.encode())
