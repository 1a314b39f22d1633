"""The system's store for secrets: Secret Service or KWallet, the Keychain, or Windows' Credential Locker."""

import keyring
from keyring.errors import KeyringError

SERVICE = "voiceveil"


class LockedError(OSError):
    """The store is locked or out of reach, so nothing is known of what it holds."""


def keep(name: str, secret: str) -> bool:
    """False where there is no such store, as on a headless device."""
    try:
        keyring.set_password(SERVICE, name, secret)
        return keyring.get_password(SERVICE, name) == secret
    except KeyringError:
        return False


def fetch(name: str) -> str | None:
    """None if the store is open, and has no such secret."""
    try:
        return keyring.get_password(SERVICE, name)
    except KeyringError as error:
        raise LockedError("The system's key store is locked or out of reach.") from error


def forget(name: str) -> None:
    """Raises unless the secret is gone afterwards."""
    try:
        keyring.delete_password(SERVICE, name)
    except KeyringError as error:
        # A store gives the same error for a secret that it lacks, and for one that it may not delete.
        if fetch(name) is not None:
            raise LockedError("The system's key store did not delete the secret.") from error
