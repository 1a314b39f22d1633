import itertools

from voiceveil.levels import Level
from voiceveil.treatment import Treatment

KEEPS = [(), ("intonation",), ("sex",), ("timbre",), ("intonation", "sex"), ("intonation", "timbre")]
ALL = [Treatment(level, "male", keeps, redact) for level in Level for keeps in KEEPS for redact in (False, True)]


def test_keeping_anything_and_not_redacting_are_each_a_step_down():
    falling = [
        Treatment(Level.MUTE),
        Treatment(Level.WORDS, redact=True),
        Treatment(Level.WORDS),
        Treatment(Level.VEIL),
        Treatment(Level.VEIL, keeps=("sex",)),
        Treatment(Level.VEIL, keeps=("intonation", "sex")),
        Treatment(Level.MASK),
    ]
    for stronger, weaker in itertools.combinations(falling, 2):
        assert weaker.is_weaker_than(stronger) and not stronger.is_weaker_than(weaker)


def test_raising_reaches_the_floor_and_never_lowers():
    for treatment, floor in itertools.product(ALL, ALL):
        raised = treatment.raised_to(floor)
        assert not raised.is_weaker_than(floor) and not raised.is_weaker_than(treatment)
        assert raised.redact >= treatment.redact and set(raised.keeps) <= set(treatment.keeps)
