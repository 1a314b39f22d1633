"""The system's store for secrets: Secret Service or KWallet, the Keychain, or Windows' Credential Locker."""

import keyring
from keyring.errors import KeyringError

_SERVICE = "voiceveil"


def keep(name: str, secret: str) -> bool:
    """False where there is no such store, as on a headless device."""
    try:
        keyring.set_password(_SERVICE, name, secret)
        return keyring.get_password(_SERVICE, name) == secret
    except KeyringError:
        return False


def fetch(name: str) -> str | None:
    """None if the store is locked, out of reach, or has lost it."""
    try:
        return keyring.get_password(_SERVICE, name)
    except KeyringError:
        return None


def forget(name: str) -> bool:
    try:
        keyring.delete_password(_SERVICE, name)
    except KeyringError:
        return False
    return True
