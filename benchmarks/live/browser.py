"""What headless Chromium hears from getUserMedia while the filter runs, loses its microphone, and is killed."""

import argparse
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.material.corpus import RATE_HZ, load_speech
from benchmarks.measures.signals import waveform_match
from benchmarks.testbed.sound_server import SERVERS, Desktop, wait_until

# Plays what it records, so that it can be listened to from outside.
_PAGE = """<audio autoplay></audio><script>
navigator.mediaDevices.getUserMedia({audio: {echoCancellation: false, noiseSuppression: false, autoGainControl: false}})
  .then(stream => { document.querySelector("audio").srcObject = stream; });
</script>"""
_FLAGS = (
    "--headless --disable-gpu --use-fake-ui-for-media-stream --autoplay-policy=no-user-gesture-required "
    "--remote-debugging-port=0 --disable-background-networking --disable-component-update"
).split()
if os.geteuid() == 0:  # Chromium's sandbox refuses root
    _FLAGS.append("--no-sandbox")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    speech = load_speech(parser.parse_args().speech, 4)
    for server in SERVERS:
        with Desktop(server) as desktop:
            _listen(desktop, speech)


def _listen(desktop: Desktop, speech: np.ndarray) -> None:
    def report(situation: str) -> None:
        time.sleep(1)
        browser_hears.forget()
        desktop.play(speech)
        heard = browser_hears.samples()
        match = waveform_match(speech, heard, RATE_HZ)
        print(f"{desktop.kind}, {situation}: peak {np.abs(heard).max():.3f}, match with the raw waveform {match:.2f}")

    desktop.pactl("load-module", "module-null-sink", "sink_name=browser", "norewinds=1")
    (desktop.folder / "page.html").write_text(_PAGE)
    service = desktop.start_filter()
    places = (f"--user-data-dir={desktop.folder}/profile", "--host-resolver-rules=MAP * ~NOTFOUND")
    env = desktop.env | {"PULSE_SINK": "browser"}
    browser = desktop.start("chromium", *_FLAGS, *places, desktop.folder / "page.html", env=env)
    wait_until(lambda: all("Chrom" in desktop.pactl("list", kind) for kind in ("source-outputs", "sink-inputs")), 60)
    browser_hears = desktop.record("browser.monitor")
    report("filter running")
    with desktop.frozen(service, desktop.guard()):
        desktop.unload_feed()
        report("filter and guard frozen, and their microphone unloaded")
    desktop.wait_for("protecting")
    report("filter awake again")
    desktop.kill_filter(service)
    report("filter killed")
    desktop.voiceveil("release", "--force", check=True)
    report("released, so the raw voice is expected")
    browser.terminate()
    browser.wait()


if __name__ == "__main__":
    main()
