import sys

LOGGING = """
import logging
from voiceveil.app import log
from voiceveil.levels import Level
log.be_verbose()
try:
    open("/home/anna/" + "interview.wav")
except OSError as error:
    logging.getLogger("voiceveil.x").warning("%s at %s in %d: %s", "Anna", Level.VEIL, 3, error, exc_info=True)
"""
BUG = "from voiceveil.app import cli; cli.live.client.current_status = lambda: int('x'); cli.main()"


def test_the_log_withholds_text_and_the_messages_of_errors(bare):
    logged = bare.run(sys.executable, "-c", LOGGING, check=True).stderr
    assert "<withheld> at veil in 3: FileNotFoundError" in logged and "<string>:7" in logged
    assert "anna" not in logged.lower() and "interview" not in logged


def test_a_bug_is_not_shown_as_the_users_mistake(bare):
    bug, mistake = bare.run(sys.executable, "-c", BUG, "status"), bare.voiceveil("keep", "accent")
    assert bug.returncode == 1 and "Traceback" in bug.stderr and "This is a bug" in bug.stderr
    assert mistake.returncode == 1 and mistake.stderr.count("\n") == 1 and "bug" not in mistake.stderr
