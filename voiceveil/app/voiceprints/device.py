"""The user's side. It keeps a key for each service, and neither the voice nor its point."""

import base64
import contextlib
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from voiceveil.app.store import vault
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import LONGEST_NAME, Peer, find_peer, load_peers
from voiceveil.app.voiceprints import service
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.link import wire
from voiceveil.models.speaker import SpeakerModel
from voiceveil.privacy import encrypted_match
from voiceveil.privacy.modular_hash import KEY_BYTES, ModularHash


def enrolled() -> dict[str, dict[str, Any]]:
    """By service. `peer` is None for a local one."""
    return dict(vault.read("voiceprints").get("keys", {}))


def _entry(name: str) -> dict[str, Any]:
    if name not in (entries := enrolled()):
        raise UserError(f"No voiceprint is enrolled with {name!r}. Enrolled: {', '.join(entries) or 'none'}.")
    return entries[name]


@contextlib.contextmanager
def _local_session(name: str) -> Iterator[wire.Channel]:
    near, far = map(wire.Channel, socket.socketpair())

    def serve() -> None:
        with contextlib.suppress(OSError), contextlib.closing(far):
            try:
                message = far.receive(wire.LARGEST_BYTES)
                service.REQUESTS[message.take("request", str)](far, f"local {name}", message)
            except (wire.LinkError, ValueError) as error:
                far.send(error=str(error))

    threading.Thread(target=serve, daemon=True).start()
    with contextlib.closing(near):
        yield near


def _session(name: str, peer: Peer | None) -> contextlib.AbstractContextManager[wire.Channel]:
    return peer.session() if peer else _local_session(name)


def _send_protected(channel: wire.Channel, request: str, name: str, entry: dict[str, Any], point: Samples) -> None:
    key, kind = base64.b64decode(entry["key"]), "ciphertext" if entry["encrypted"] else "hash"
    content = encrypted_match.Device(key).encrypt(point) if entry["encrypted"] else ModularHash(key, len(point))(point)
    if entry["peer"]:
        note_sending(name, f"a voiceprint's {kind}, to {request}")
    channel.send(request=request, **{kind: content})


def _forget_key(name: str) -> None:
    with vault.editing("voiceprints") as prints:
        prints.get("keys", {}).pop(name, None)


def enroll(name: str, model: SpeakerModel, hear: Callable[[], Samples], encrypted: bool) -> str:
    """`hear` gives the voice's point, and is called only once all else is in order."""
    if not name or name != wire.printable(name, LONGEST_NAME):
        raise UserError(f"The name is {name!r}. Give 1 to {LONGEST_NAME} printable characters.")
    if name in enrolled():
        raise UserError(f"A voiceprint is enrolled with {name} already. Revoke it first, to renew it.")
    peer = find_peer(name, to_send=True) if name in load_peers() else None
    key = encrypted_match.new_key() if encrypted else secrets.token_bytes(KEY_BYTES)
    entry = {"key": wire.encoded(key), "encrypted": encrypted, "model": model.digest, "peer": peer and peer.id}
    point = hear()
    with _session(name, peer) as channel:
        _send_protected(channel, "enroll", name, entry, point)
        channel.receive().take("enrolled", bool)
    with vault.editing("voiceprints") as prints:
        prints.setdefault("keys", {})[name] = entry | {"since": round(time.time())}
    if peer:
        return f"Enrolled with {name}. It holds only a {'ciphertext' if encrypted else 'hash'}, and the key stays here."
    return (
        f"Enrolled with {name}, which is no paired device. Key and voiceprint are both here: use it only to try it out."
    )


def verify(name: str, model: SpeakerModel, hear: Callable[[], Samples], must_be_encrypted: bool = False) -> bool:
    entry = _entry(name)
    if entry["model"] != model.digest:
        raise UserError(f"The voiceprint at {name} was made with another speaker model. Use that one, or renew it.")
    if must_be_encrypted and not entry["encrypted"]:
        raise UserError(f"The voiceprint at {name} is a hash. Revoke it, and enroll with --encrypted.")
    peer, point = find_peer(name, to_send=True) if entry["peer"] else None, hear()
    with _session(name, peer) as channel:
        _send_protected(channel, "verify", name, entry, point)
        if entry["encrypted"]:
            masked, device = channel.receive(wire.LARGEST_BYTES), encrypted_match.Device(base64.b64decode(entry["key"]))
            channel.send(**{part: device.add_up(masked.data(part)) for part in ("first", "second")})
        return channel.receive().take("matches", bool)


def revoke(name: str) -> str:
    entry = _entry(name)
    _forget_key(name)
    try:
        with _session(name, find_peer(name) if entry["peer"] else None) as channel:
            channel.send(request="revoke")
            channel.receive().take("revoked", bool)
    except (OSError, ValueError) as error:
        return f"The key is destroyed, so what {name} holds is useless. It did not confirm that it erased it: {error}"
    return f"The key is destroyed, and {name} confirms that it erased the voiceprint."
