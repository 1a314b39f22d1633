"""The link between two network namespaces: delay, loss, a partition, a flood, and what a capture gives away."""

import argparse
import sys
import time
from pathlib import Path

import jiwer
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from benchmarks.live.delay import trial_ms
from benchmarks.material.corpus import RATE_HZ, load_clips, load_speech
from benchmarks.measures.pretrained import transcribe
from benchmarks.testbed.network import ADDRESSES, Network
from benchmarks.testbed.sound_server import Desktop, Recorder

_FLOOD = """
import socket, sys
while True:
    try:
        with socket.create_connection((sys.argv[1], 47800), 0.05) as each:
            each.sendall(b"VVLK\\1\\2" + bytes(500))
    except OSError:
        pass
"""


def _telling(network: Network, desktop: Desktop, speech: np.ndarray, level: str) -> None:
    """A classifier gets each second's packet sizes and gaps. It is tried on stretches that it did not learn from."""
    rows, labels, stretches, sizes = [], [], [], set()
    for number, kind in enumerate(np.random.default_rng(0).permutation(["speech", "silence", "mute"] * 8)):
        desktop.ask("level", "mute" if kind == "mute" else level)
        sound = np.roll(speech, 5 * number * RATE_HZ)[: 5 * RATE_HZ] * (kind != "silence")
        playing, started = desktop.start_playing(sound), time.monotonic()
        playing.wait()
        times, lengths = np.array(network.capture).T
        for second in started + 0.8 + np.arange(4):
            rows.append((lengths[(inside := (times >= second) & (times < second + 1))], np.diff(times[inside])))
            labels.append(kind)
            stretches.append(number)
            sizes |= set(rows[-1][0].astype(int).tolist())
    traits = np.array(
        [[len(size), size.sum(), gap.std(), *np.quantile(gap, np.linspace(0, 1, 7))] for size, gap in rows]
    )
    for other in ("silence", "mute"):
        picked = np.isin(labels, ["speech", other])
        options = {"groups": np.array(stretches)[picked], "cv": GroupKFold(8)}
        score = cross_val_score(
            RandomForestClassifier(random_state=0), traits[picked], np.array(labels)[picked], **options
        )
        print(
            f"at {level}, speech against {other}: {score.mean():.0%} of {picked.sum()} s. IP sizes {sizes}", flush=True
        )
    desktop.ask("level", "veil")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("--capture", nargs="+", metavar="LEVEL", help="only try to tell speech from a capture")
    args = parser.parse_args()
    clips, speech = load_clips(args.speech, 1)[:8], load_speech(args.speech, 120)
    with Network() as network, Desktop("pulse") as desktop, Desktop(None) as home:
        direct = desktop.record("room.monitor")

        def judge(title: str, app: Recorder) -> None:
            delay_ms = trial_ms(desktop, direct, app, np.concatenate([np.pad(each.audio, 4_000) for each in clips]))
            pieces = np.split(app.samples(), np.cumsum([len(each.audio) + 8_000 for each in clips])[:-1] + 6_500)
            heard[title] = pieces
            print(f"{title}: {delay_ms:.0f} ms, {desktop.ask('status')['dropouts']} dropouts at the sender", flush=True)

        heard: dict[str, list[np.ndarray]] = {}
        if not args.capture:
            service = desktop.start_filter()
            judge("the local filter", desktop.record())
            desktop.voiceveil("stop")
            service.wait()
        home.env["PULSE_SERVER"] = desktop.env["PULSE_SERVER"]
        address = home.start_receiver("--listen", ADDRESSES[1], inside=network.inside[1])
        command = (*network.inside[0], sys.executable, "-m", "voiceveil")
        allow = "mask" if "mask" in (args.capture or ()) else "veil"
        desktop.run(
            *command, "link", "pair", address, f"--code={home.pairing_code()}", "--name=home", f"--allow={allow}"
        )
        desktop.start(*command, "run", "--link", "home", "--input", "mic")
        desktop.wait_for("protecting")
        for level in args.capture or ():
            desktop.ask("level", level)
            desktop.wait_for("protecting")
            _telling(network, desktop, speech, level)
        if args.capture:
            return
        app = desktop.record("voiceveil")
        for network.delay_s, network.loss in ((0.02, 0), (0.02, 0.02), (0.02, 0.1)):
            time.sleep(5)
            judge(f"{1000 * network.delay_s:.0f} ms each way, {network.loss:.0%} lost", app)
        network.loss = 1
        time.sleep(8)
        print("during a partition:", desktop.ask("status")["state"], flush=True)
        network.loss, healed_at = 0, time.monotonic()
        desktop.wait_for("protecting")
        print(f"back {time.monotonic() - healed_at:.1f} s after it ended")
        desktop.start(*network.inside[0], sys.executable, "-c", _FLOOD, ADDRESSES[1])
        judge("then under a flood", app)
    for title, pieces in heard.items():
        texts = [transcribe(piece, "facebook/wav2vec2-base-960h") for piece in pieces]
        print(f"{title}: WER {jiwer.wer([clip.text for clip in clips], texts):.1%}")


if __name__ == "__main__":
    main()
