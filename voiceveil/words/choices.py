"""What the user can choose about recognition, redaction and reading aloud."""

from dataclasses import dataclass

REPLACEMENTS = ("tone", "stand-in")


@dataclass(frozen=True)
class WordsChoices:
    """Each model is a name on Hugging Face, or a path. An empty `recognizer` or `reader` is the usual one."""

    language: str = "en"
    recognizer: str = ""
    reader: str = ""
    redact: bool = False
    redact_with: str = "tone"
    terms: str = ""
    name_finder: str = "dslim/bert-base-NER"
