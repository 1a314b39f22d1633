"""Memory of `voiceveil file` over a long recording, or of the service over a long pipe. Linux only."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import soundfile

from benchmarks.material.corpus import RATE_HZ, load_speech
from benchmarks.testbed.sound_server import Desktop


def memory_mb(process: subprocess.Popen, field: str = "RssAnon") -> float:
    """0 once the process has ended. VmHWM is the peak. Growth leaves out mapped files, which the kernel may evict."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field)), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--pipe", action="store_true", help="measure `run --input - --output -`")
    parser.add_argument("--level", default="veil")
    args = parser.parse_args()
    minute = load_speech(args.speech, 60)
    with Desktop(None) as desktop:
        source = desktop.folder / ("in.raw" if args.pipe else "in.wav")
        with soundfile.SoundFile(source, "w", RATE_HZ, 1, "PCM_16") as file:
            for _ in range(round(60 * args.hours)):
                file.write(minute)
        words = ["run", "--input", "-", "--output", "-"] if args.pipe else ["file", source, desktop.folder / "out.wav"]
        with source.open("rb") as stdin:
            process = desktop.start(
                sys.executable, "-m", "voiceveil", *words, "--level", args.level, stdin=stdin, stdout=subprocess.DEVNULL
            )
        started, readings, peak = time.monotonic(), [], 0.0
        while reading := memory_mb(process):
            readings.append(reading)
            peak = max(peak, memory_mb(process, "VmHWM"))
            time.sleep(0.2)
        if process.wait():
            raise SystemExit(desktop.log.read_text())
    tenth = len(readings) // 10
    print(
        f"{args.hours} h in {time.monotonic() - started:.0f} s. Peak {peak:.0f} MB; "
        f"own memory {readings[tenth]:.1f} MB after a tenth, {readings[-tenth]:.1f} MB after nine tenths."
    )


if __name__ == "__main__":
    main()
