"""The user's side. It keeps a key for each service, and neither the voice nor its point."""

import contextlib
import dataclasses
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator

from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import LONGEST_NAME, Peer, find_peer, load_peers
from voiceveil.app.store.records import ENROLLMENTS, Enrollment
from voiceveil.app.voiceprints import service
from voiceveil.dsp.graph import Samples
from voiceveil.errors import UserError
from voiceveil.link import wire
from voiceveil.models.speaker import SpeakerModel
from voiceveil.privacy import encrypted_match
from voiceveil.privacy.modular_hash import KEY_BYTES, ModularHash


def enrolled() -> dict[str, Enrollment]:
    """By the service's name."""
    return ENROLLMENTS.read().keys


def _enrollment(name: str) -> Enrollment:
    if name not in (enrollments := enrolled()):
        raise UserError(f"No voiceprint is enrolled with {name!r}. Enrolled: {', '.join(enrollments) or 'none'}.")
    return enrollments[name]


def _store(name: str, enrollment: Enrollment) -> Enrollment:
    with ENROLLMENTS.editing() as stored:
        stored.keys[name] = enrollment
    return enrollment


def _forget_keys(name: str) -> None:
    with ENROLLMENTS.editing() as stored:
        stored.keys.pop(name, None)


def _with_new_keys(enrollment: Enrollment, encrypted: bool) -> Enrollment:
    cipher_key = encrypted_match.new_key() if encrypted else None
    return dataclasses.replace(enrollment, hash_key=secrets.token_bytes(KEY_BYTES), cipher_key=cipher_key)


@contextlib.contextmanager
def _local_session(name: str) -> Iterator[wire.Channel]:
    near, far = map(wire.Channel, socket.socketpair())

    def serve() -> None:
        with contextlib.suppress(OSError), contextlib.closing(far):
            try:
                message = far.receive(wire.LARGEST_BYTES)
                service.REQUESTS[message.take("request", str)](far, f"local {name}", message)
            except (wire.LinkError, UserError) as error:
                far.send(error=str(error))

    threading.Thread(target=serve, daemon=True).start()
    with contextlib.closing(near):
        yield near


def _session(name: str, peer: Peer | None) -> contextlib.AbstractContextManager[wire.Channel]:
    return peer.session() if peer else _local_session(name)


def _send_hash(channel: wire.Channel, request: str, name: str, enrollment: Enrollment, point: Samples) -> None:
    assert enrollment.hash_key
    hashed = ModularHash(enrollment.hash_key, len(point))(point)
    if enrollment.peer:
        note_sending(name, f"a voiceprint's {_form(enrollment)}, to {request}")
    if enrollment.cipher_key:
        channel.send(request=request, encrypted_hash=encrypted_match.Device(enrollment.cipher_key).encrypt(hashed))
    else:
        channel.send(request=request, hash=hashed)


def _form(enrollment: Enrollment) -> str:
    return "encrypted hash" if enrollment.encrypted else "hash"


def _send_template(name: str, peer: Peer | None, enrollment: Enrollment, point: Samples) -> None:
    with _session(name, peer) as channel:
        _send_hash(channel, "enroll", name, enrollment, point)
        channel.receive().take("enrolled", bool)


def enroll(name: str, model: SpeakerModel, hear: Callable[[], Samples], encrypted: bool) -> str:
    """`hear` gives the voice's point, and is called only once all else is in order."""
    if not name or name != wire.printable(name, LONGEST_NAME):
        raise UserError(f"The name is {name!r}. Give 1 to {LONGEST_NAME} printable characters.")
    if name in enrolled():
        raise UserError(f"A voiceprint is enrolled with {name} already. Revoke it first, to renew it.")
    peer = find_peer(name, to_send=True) if name in load_peers() else None
    enrollment = _with_new_keys(Enrollment(model.digest, peer.id if peer else None, round(time.time())), encrypted)
    _send_template(name, peer, enrollment, hear())
    _store(name, enrollment)
    if peer:
        return f"Enrolled with {name}. It holds only the {_form(enrollment)} of your voice, and the key stays here."
    return (
        f"Enrolled with {name}, which is no paired device. Key and voiceprint are both here: use it only to try it out."
    )


def _renew_legacy(name: str, peer: Peer | None, enrollment: Enrollment, dimensions: int) -> Enrollment:
    """Fetches the encrypted point that 0.2.0 enrolled, and enrolls its encrypted hash instead.

    Nothing that the old key decrypts goes back to the service, but for that hash.
    """
    assert enrollment.legacy_key
    old_cipher = encrypted_match.Device(enrollment.legacy_key)
    with _session(name, peer) as channel:
        channel.send(request="legacy_ciphertext")
        answer = channel.receive(wire.LARGEST_BYTES)
    # With no ciphertext and new keys here, an earlier renewal was interrupted just before its end.
    if answer.has("ciphertext") or not enrollment.hash_key:
        try:
            point = old_cipher.legacy_point(answer.data("ciphertext"), dimensions)
        except wire.LinkError as error:
            # A service that could try again would learn something from each refusal.
            _forget_keys(name)
            raise UserError(f"{name} did not return your voiceprint, so its key is destroyed. Enroll again.") from error
        # The keys are new at each try, so that no two ciphertexts of the service's choice are hashed alike.
        enrollment = _store(name, _with_new_keys(enrollment, encrypted=True))
        _send_template(name, peer, enrollment, point)
    return _store(name, dataclasses.replace(enrollment, legacy_key=None))


def verify(name: str, model: SpeakerModel, hear: Callable[[], Samples], must_be_encrypted: bool = False) -> bool:
    enrollment = _enrollment(name)
    if enrollment.model != model.digest:
        raise UserError(f"The voiceprint at {name} was made with another speaker model. Use that one, or renew it.")
    if must_be_encrypted and not enrollment.encrypted:
        raise UserError(f"The voiceprint at {name} is a hash. Revoke it, and enroll with --encrypted.")
    peer = find_peer(name, to_send=True) if enrollment.peer else None
    if enrollment.legacy_key:
        enrollment = _renew_legacy(name, peer, enrollment, model.dimensions)
    point = hear()
    with _session(name, peer) as channel:
        _send_hash(channel, "verify", name, enrollment, point)
        if enrollment.cipher_key:
            masked, cipher = channel.receive(wire.LARGEST_BYTES), encrypted_match.Device(enrollment.cipher_key)
            channel.send(first=cipher.add_up(masked.data("first")), second=cipher.add_up(masked.data("second")))
        return channel.receive().take("matches", bool)


def revoke(name: str) -> str:
    """A paired service is asked even if its key is gone, so that an interrupted enrolling or revoking can be undone."""
    peer, enrollment = load_peers().get(name), enrolled().get(name)
    if enrollment or not (peer and peer.address):
        peer = find_peer(name) if _enrollment(name).peer else None
        _forget_keys(name)
    try:
        with _session(name, peer) as channel:
            channel.send(request="revoke")
            channel.receive().take("revoked", bool)
    except OSError as error:
        return (
            f"The key is destroyed, so what {name} holds is useless. It did not confirm that it erased it, so revoke "
            f"it again later. {error}"
        )
    return f"The key is destroyed, and {name} confirms that it erased the voiceprint."
