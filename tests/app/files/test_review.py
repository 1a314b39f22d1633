import numpy as np

from tests.speech import RATE, reading, saved, words_found
from voiceveil.app.files.options import Options, load_models
from voiceveil.app.files.review import Review
from voiceveil.app.files.rows import Row
from voiceveil.levels import Level
from voiceveil.treatment import Treatment
from voiceveil.words.recognizer import Word


def test_a_preview_that_starts_within_a_row_reads_only_the_words_in_it(models, tmp_path):
    text = "One. Two. Three. He might have been there."
    times_s = [0, 1, 2, 3.2, 3.5, 3.8, 4.1, 4.4]
    heard = tuple(Word(word, at_s, at_s + 0.3) for word, at_s in zip(text.split(), times_s, strict=True))
    review = Review(saved(tmp_path / "a.wav", reading("0870")), np.zeros(355), [Row(0, 7, "A", text, heard=heard)])
    options = Options(Treatment(Level.WORDS), models, reviews=True)
    audio = review.after(3, 6, RATE, options, load_models(options, None))
    assert len(audio) == 3 * RATE and words_found(audio, "he might have been there") >= 0.6
    assert np.abs(review.before(3, 6, RATE)).max() > 0.05
