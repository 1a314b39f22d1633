"""What the service reports about itself."""

from dataclasses import dataclass

from voiceveil.keeps import kept_in_words
from voiceveil.levels import Level

STOPPED_ADVICE = "Apps that use the microphone `voiceveil` hear silence until `voiceveil run` or `voiceveil release`."
LOADING = "The recognizer is loading."


@dataclass(frozen=True)
class Status:
    state: str
    level: str | None = None
    voice: str | None = None
    input: str | None = None
    latency_ms: float | None = None
    load: float | None = None
    dropouts: int = 0
    raw_listeners: tuple[str, ...] = ()
    problem: str | None = None
    unmuted_level: str | None = None
    input_peak: float = 0
    output_peak: float = 0
    link: str | None = None
    sending: bool = False
    keep: tuple[str, ...] = ()

    @property
    def kept(self) -> str:
        """What others hear of the user's own voice at `veil`, as the end of a sentence."""
        return f", with {kept_in_words(self.keep)}" if self.keep and self.level == "veil" else ""

    def sentence(self) -> str:
        return f"{self._condition()} {self.destination()}".strip()

    def destination(self) -> str:
        return f"Sending to {self.link}." if self.sending else ""

    def _condition(self) -> str:
        if self.state == "exposed":
            return (
                f"Exposed: your real voice goes straight to {', '.join(self.raw_listeners)}. "
                "Run `voiceveil reroute`, or choose the microphone `voiceveil` there."
            )
        if self.state == "protecting" and self.level:
            if self.level == "mask":
                return f"Weakly protecting: others hear {Level(self.level).heard}."
            how = "Partly protecting" if self.kept else "Protecting"
            return f"{how}: others hear {Level(self.level).heard} ({self.voice}){self.kept}."
        if self.state == "muted":
            return "Muted: others hear silence. `voiceveil toggle` unmutes."
        if self.problem == LOADING:
            return f"Starting, so others hear silence. {LOADING}"
        if self.state == "stopped":
            return f"Stopped. {self.problem or ''}".strip()
        return f"{'No input' if self.state == 'no_input' else 'Failed'}, so others hear silence. {self.problem}"

    def differs_from(self, other: "Status") -> bool:
        """In more than its running figures."""
        return self._news() != other._news()

    def _news(self) -> tuple[str | None, ...]:
        return self.sentence(), self.level, self.voice, self.input, *self.keep
