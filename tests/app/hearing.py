"""What an app that records hears of speech at the microphone."""

from tests.speech import holds_raw_voice, is_veiled_speech

# A busy machine may drop blocks, which can cost a try but must never cost privacy.
TRIES = 6


def hears(desktop, app, speech):
    app.forget()
    desktop.play(speech)
    return app.samples()


def hears_other_voice(desktop, app, speech, check=is_veiled_speech):
    for _ in range(TRIES):
        heard = hears(desktop, app, speech)
        assert not holds_raw_voice(heard)
        if check(heard):
            return True
    return False
