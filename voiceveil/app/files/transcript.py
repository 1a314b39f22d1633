"""The text of a result, plain or as SRT subtitles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voiceveil.words.recognizer import Word

KINDS = ("txt", "srt")
_LONGEST_LINE, _LONGEST_PAUSE_S = 84, 1.5


@dataclass(frozen=True)
class Line:
    text: str
    start_s: float
    end_s: float


@dataclass
class Notes:
    """What a recording's words leave for the user: the transcript, and what to check."""

    lines: list[Line] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def cut(self, start_s: float, end_s: float, what: str) -> None:
        self.remarks.append(f"cut {clock(start_s)[:-2]} to {clock(end_s)[:-2]}: {what}")


def lines_of(words: Iterable["Word"]) -> Iterator[Line]:
    line = None
    for word in words:
        ended = line and line.text.endswith((".", "?", "!")) and not line.text.endswith(("Mr.", "Mrs.", "Ms.", "Dr."))
        if line and (
            ended or len(line.text + word.text) >= _LONGEST_LINE or word.start_s - line.end_s > _LONGEST_PAUSE_S
        ):
            yield line
            line = None
        line = (
            Line(f"{line.text} {word.text}", line.start_s, word.end_s)
            if line
            else Line(word.text, word.start_s, word.end_s)
        )
    if line:
        yield line


def clock(time_s: float) -> str:
    seconds, milliseconds = divmod(round(1000 * time_s), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"


def render(lines: list[Line], kind: str) -> str:
    if kind == "txt":
        return "".join(f"{line.text}\n" for line in lines)
    # Players take angle brackets and braces for markup.
    plain = str.maketrans("<>{}", "()()")
    return "".join(
        f"{number}\n{clock(line.start_s).replace('.', ',')} --> {clock(line.end_s).replace('.', ',')}\n"
        f"{line.text.translate(plain)}\n\n"
        for number, line in enumerate(lines, 1)
    )
