"""The paired devices, and what each was allowed."""

import base64
import contextlib
import dataclasses
import time
from collections.abc import Iterator
from dataclasses import dataclass

from voiceveil.app.store import vault
from voiceveil.errors import UserError
from voiceveil.link import wire
from voiceveil.link.identity import Identity, fingerprint

LONGEST_NAME, MOST_PEERS = 40, 1_000
USUAL_DAYS, LONGEST_DAYS = 365, 3_650


def day_of(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))


def _identity(stored: dict[str, str]) -> Identity:
    return Identity(base64.b64decode(stored["key"]), base64.b64decode(stored["certificate"]))


def as_stored(identity: Identity) -> dict[str, str]:
    return {"key": wire.encoded(identity.key), "certificate": wire.encoded(identity.certificate)}


@dataclass(frozen=True)
class Peer:
    """A peer with an `address` receives from this device, which shows it the key `own` and no other peer."""

    name: str
    certificate: str
    weakest: str
    expires: int
    address: str | None = None
    own: dict[str, str] | None = None
    statistics: bool = False

    @property
    def der(self) -> bytes:
        return base64.b64decode(self.certificate)

    @property
    def id(self) -> str:
        return fingerprint(self.der)[:32]

    @property
    def expired(self) -> bool:
        return time.time() >= self.expires

    def check_current(self) -> None:
        if self.expired:
            raise wire.RefusedError(f"The pairing with {self.name} expired on {day_of(self.expires)}. Pair again.")

    def describe(self) -> str:
        flow = f"receives from this device at {self.address}" if self.address else "sends to this device"
        term = f"{'expired on' if self.expired else 'until'} {day_of(self.expires)}"
        return f"{flow}; weakest level {self.weakest}; {'statistics on; ' * self.statistics}{term}"

    def consent(self) -> dict[str, object]:
        """All but the keys."""
        shown = {key: getattr(self, key) for key in ("name", "address", "weakest", "statistics", "expired")}
        return shown | {"expires": day_of(self.expires)}

    def dial(self) -> wire.Channel:
        assert self.address and self.own
        channel, shown = wire.dial(self.address, wire.SESSION, _identity(self.own).context(False, [self.der]))
        if shown != self.der:
            channel.close()
            raise wire.RefusedError(f"The device at {self.address} is not the one that was paired.")
        return channel

    @contextlib.contextmanager
    def session(self) -> Iterator[wire.Channel]:
        with wire.explained(str(self.address)), contextlib.closing(self.dial()) as channel:
            yield channel


def load_peers() -> dict[str, Peer]:
    return {name: Peer(name, **fields) for name, fields in vault.read("peers").get("peers", {}).items()}


def find_peer(name: str, to_send: bool = False) -> Peer:
    peers = load_peers()
    if name not in peers:
        raise UserError(f"No device is paired as {name!r}. Paired: {', '.join(peers) or 'none'}. See `voiceveil link`.")
    if to_send and not peers[name].address:
        raise UserError(f"{name} sends to this device. To send to it, run `voiceveil link serve` there, and pair.")
    if to_send:
        peers[name].check_current()
    return peers[name]


def store_peer(peer: Peer, is_new: bool) -> Peer:
    """A new peer whose name is taken gets a number."""
    with vault.editing("peers") as document:
        stored = document.setdefault("peers", {})
        if is_new and len(stored) >= MOST_PEERS:
            raise wire.LinkError(f"There are {MOST_PEERS} pairings already. Revoke one.")
        names = (peer.name + f"-{number}" * (number > 1) for number in range(1, MOST_PEERS + 2))
        peer = dataclasses.replace(peer, name=next(name for name in names if not (is_new and name in stored)))
        if is_new or peer.name in stored:
            stored[peer.name] = {key: value for key, value in dataclasses.asdict(peer).items() if key != "name"}
    return peer


def drop_peer(peer: Peer) -> None:
    """With all that this device holds of it."""
    with vault.editing("peers") as document:
        document.get("peers", {}).pop(peer.name, None)
    with vault.editing("held") as held:
        for kind in held.values():
            kind.pop(peer.id, None)


def ask_to_erase(peer: Peer) -> str | None:
    """Why the peer did not confirm, or None if it did."""
    if not peer.address:
        return "it only sends to this device, which can't call it"
    try:
        with peer.session() as channel:
            channel.send(request="erase")
            channel.receive().take("erased", bool)
    except OSError as error:
        return str(error)
    return None


def receiver_identity() -> Identity:
    with vault.locked():
        if "identity" not in vault.read("peers"):
            with vault.editing("peers") as document:
                document["identity"] = as_stored(Identity.new())
        return _identity(vault.read("peers")["identity"])


class PeerWatch:
    """The pairings, read again only when they have changed, for loops that must notice a revocation."""

    def __init__(self) -> None:
        self._seen: tuple[object, dict[str, Peer]] = (None, {})

    def by_certificate(self) -> dict[str, Peer]:
        stamp = vault.stamp("peers")
        if stamp != self._seen[0]:
            self._seen = stamp, {peer.certificate: peer for peer in load_peers().values()}
        return self._seen[1]

    def check(self, peer: Peer) -> None:
        if peer.certificate not in self.by_certificate():
            raise wire.RefusedError(f"The pairing with {peer.name} was revoked. Pair again.")
        peer.check_current()
