"""The running service on a headless sound server: delay from the microphone to an app, drift, memory and dropouts."""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.live.memory import memory_mb
from benchmarks.material.corpus import RATE_HZ, load_speech
from benchmarks.measures.signals import delay_ms
from benchmarks.testbed.sound_server import SERVERS, Desktop, Recorder

_TRIAL_S = 28


def timed(recorder: Recorder) -> tuple[np.ndarray, float]:
    """The samples, and the time at which the first one typically counts as having reached the app."""
    return recorder.samples(), float(np.median([at - count / RATE_HZ for at, count in list(recorder.arrivals)]))


def trial_ms(desktop: Desktop, direct: Recorder, veiled: Recorder, speech: np.ndarray) -> float:
    """How much later an app on the virtual microphone hears a sound than one at the real microphone's source."""
    direct.forget()
    veiled.forget()
    desktop.play(speech)
    (said, said_at), (heard, heard_at) = timed(direct), timed(veiled)
    return delay_ms(said, heard, RATE_HZ, 1000) + 1000 * (heard_at - said_at)


def _mute_ms(desktop: Desktop, veiled: Recorder) -> float:
    """From asking for `mute` to the last sound that reaches the app."""
    desktop.ask("level", "mask")
    desktop.start_playing(np.random.default_rng(0).normal(0, 0.1, 2 * RATE_HZ))
    time.sleep(1)
    veiled.forget()
    asked_at = time.monotonic()
    desktop.ask("toggle")
    time.sleep(1.5)
    heard, heard_at = timed(veiled)
    return 1000 * (heard_at + np.flatnonzero(heard)[-1] / RATE_HZ - asked_at)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("--server", choices=SERVERS, default="pulse")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--level", default="veil")
    args = parser.parse_args()
    speech = load_speech(args.speech, _TRIAL_S)
    with Desktop(args.server) as desktop:
        service = desktop.start_filter("--level", args.level)
        direct, veiled = desktop.record("room.monitor"), desktop.record()
        started, delays, memories = time.monotonic(), [], []
        while time.monotonic() - started < 60 * args.minutes:
            delays.append(trial_ms(desktop, direct, veiled, speech))
            memories.append(memory_mb(service))
            print(
                f"{time.monotonic() - started:.0f} s: {delays[-1]:.0f} ms, load {desktop.status()['load']}", flush=True
            )
        quarter = max(1, len(delays) // 4)
        print(
            f"{args.server}: delay {np.median(delays):.0f} ms (at most {max(delays):.0f}), "
            f"drift {np.median(delays[-quarter:]) - np.median(delays[:quarter]):+.1f} ms, "
            f"memory {memories[-1] - memories[0]:+.1f} MB (peak {memory_mb(service, 'VmHWM'):.0f}), "
            f"{desktop.status()['dropouts']} dropouts"
        )
        print(f"a mute takes hold in {max(_mute_ms(desktop, veiled) for _ in range(5)):.0f} ms at worst, of 5")


if __name__ == "__main__":
    main()
