"""What went to whom, and when."""

import time
from dataclasses import dataclass, field

from voiceveil.app.store.formats import Format
from voiceveil.app.store.vault import Document

MOST_ENTRIES = 5_000
_SAME_OCCASION_S = 3_600


@dataclass
class Sending:
    to: str
    what: str
    first: int
    last: int
    times: int = 1


@dataclass
class Ledger:
    entries: list[Sending] = field(default_factory=list)


LEDGER = Document("ledger", "the record of what was sent", Format(Ledger))


def note_sending(peer: str, what: str) -> None:
    """Called before it is sent, so that nothing leaves unrecorded. Repeats within the hour are counted in one entry."""
    now = round(time.time())
    with LEDGER.editing() as ledger:
        for entry in ledger.entries[-5:]:
            if (entry.to, entry.what) == (peer, what) and now - entry.last < _SAME_OCCASION_S:
                entry.last, entry.times = now, entry.times + 1
                return
        ledger.entries = [*ledger.entries, Sending(peer, what, first=now, last=now)][-MOST_ENTRIES:]
