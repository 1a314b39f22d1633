"""Numbers the cuts, so that one person, place or term has one label throughout a recording."""

from dataclasses import replace

from voiceveil.app.files.rows import Action, Row
from voiceveil.words.spelling import plain, sound_of

_NUMBERED = ("name", "place", "organisation", "term")


def _parts(text: str, language: str) -> tuple[str, ...]:
    """By their sound, so that Jon is John."""
    return tuple(sound_of(word, language) or plain(word) for word in text.split())


def numbered(rows: list[Row], language: str) -> list[Row]:
    """Each cut's label is its kind so far. "Anna" is "Anna Berg" unless there is another Anna as well."""
    named = {row: _parts(row.text, language) for row in rows if row.action is Action.CUT and row.label in _NUMBERED}
    forms = set(named.values())
    whole = {form for form in forms if not any(set(form) < set(other) for other in forms)}
    labels: dict[tuple[str, ...], str] = {}
    counts = dict.fromkeys(_NUMBERED, 0)
    for row, form in named.items():
        fits = [other for other in whole if set(form) <= set(other)]
        named[row] = form = fits[0] if len(fits) == 1 else form
        if form not in labels:
            counts[row.label] += 1
            labels[form] = f"{row.label} {counts[row.label]}"
    return [replace(row, label=labels[named[row]]) if row in named else row for row in rows]
