"""Erasing in two steps: first at the receivers, while the keys to call them exist, and then on this device.

If it is interrupted anywhere, running it again finishes it.
"""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from voiceveil.app.control import client
from voiceveil.app.store import vault
from voiceveil.app.store.formats import DamagedError
from voiceveil.app.store.peers import Peer, ask_to_erase, drop_peer, load_peers, suspend_peers
from voiceveil.errors import UserError

QUESTION = "Erase your answers, voiceprints, aliases, pairings and records for good?"
UNREACHED_QUESTION = (
    "Erase on this device all the same? A receiver that did not confirm can't be asked after that. "
    "If you wait, it gets nothing more, and you can erase again once it is in reach."
)
_AT_ONCE = 8


@dataclass
class PeerAnswers:
    lines: list[str] = field(default_factory=list)
    worth_asking_again: bool = False


def _ask(peer: Peer) -> str | None:
    if not (problem := ask_to_erase(peer)):
        # It can't confirm a second time, so a later run must not ask it. What is damaged goes in the second step.
        with contextlib.suppress(DamagedError):
            drop_peer(peer)
    return problem


def ask_peers(force: bool = False) -> PeerAnswers:
    """If the key can't be had now but may be later, this raises and changes nothing, unless `force` is set."""
    try:
        vault.check_key()
        peers = list(load_peers().values())
    except UserError as error:
        if not (force or isinstance(error, DamagedError)):
            raise UserError(f"Nothing was erased. {error}") from error
        return PeerAnswers(["The pairings could not be read, so no paired device was asked to erase."])
    answers = PeerAnswers()
    suspend_peers(peers)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for peer, problem in zip(peers, pool.map(_ask, peers), strict=True):
            outcome = f"did not confirm: {problem}" if problem else "confirms that it erased."
            answers.lines.append(f"{peer.name} {outcome}")
            answers.worth_asking_again |= bool(problem and peer.address)
    return answers


def erase_here(force: bool = False) -> str:
    """The settings stay, since their defaults could be weaker than the user's choice."""
    try:
        left = vault.erase(force)
    finally:
        # The running filter must forget the user's voice too. It reports its own trouble in its status.
        with contextlib.suppress(UserError):
            client.reload_if_running()
    if left:
        return f"The files on this device are erased, but for the settings and the privacy budget. {left}"
    return "Erased on this device. Only the settings and the privacy budget stay."
