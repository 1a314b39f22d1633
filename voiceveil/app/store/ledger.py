"""What went to whom, and when."""

import time

from voiceveil.app.store import vault

MOST_ENTRIES = 5_000
_SAME_OCCASION_S = 3_600


def note_sending(peer: str, what: str) -> None:
    """Called before it is sent, so that nothing leaves unrecorded. Repeats within the hour are counted in one entry."""
    now = round(time.time())
    with vault.editing("ledger") as ledger:
        entries = ledger["entries"] = ledger.get("entries", [])[-MOST_ENTRIES:]
        for entry in entries[-5:]:
            if (entry["to"], entry["what"]) == (peer, what) and now - entry["last"] < _SAME_OCCASION_S:
                entry.update(last=now, times=entry["times"] + 1)
                return
        entries.append({"to": peer, "what": what, "first": now, "last": now, "times": 1})
