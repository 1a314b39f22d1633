"""The docs' examples run, and the commands, options and pages that they name exist."""

import os
import pty
import re
import shlex
import shutil
import sys
from itertools import cycle
from pathlib import Path

import click
import numpy as np
import pytest

from benchmarks.testbed.sound_server import Desktop
from tests.speech import long_reading, other_reader, reading, saved
from voiceveil.app.cli import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The window and the doctor, which times the machine, have tests of their own.
NOT_RUN = ([], ["doctor"])


def pages(those):
    return pytest.mark.parametrize("page", those, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [code for language, code in found if language in languages]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def examples(page):
    """The host and the arguments of each line that runs voiceveil, as in `server$ voiceveil link serve`."""
    text = "".join(blocks(page, "sh", "console")).replace("\\\n", "")
    lines = re.findall(r"^(?:(\w*)\$ +)?(?:\S*/)?voiceveil( .*)?$", text, re.MULTILINE)
    return [(host, shlex.split(arguments, comments=True)) for host, arguments in lines]


def unknown_words(arguments):
    command, unknown = commands, []
    for word in arguments:
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {"--help"}
        if word.startswith("--"):
            unknown += [name for name in re.findall(r"--[\w-]+", word) if name not in options]
        elif isinstance(command, click.Group) and re.fullmatch(r"[a-z-]+", word):
            if word not in command.commands:
                return [*unknown, word]
            command = command.commands[word]
    return unknown


def test_a_wrong_command_or_option_is_noticed():
    assert unknown_words(["link", "pair", "HOST", "--name=home", "--nmae"]) == ["--nmae"]
    assert unknown_words(["data", "wipe"]) == ["wipe"]


@pages(PAGES)
def test_the_commands_options_and_modules_that_a_page_names_exist(page):
    mentions = [re.sub(r"[\[\]]", "", each).split() for each in re.findall(r"`voiceveil\s([^`]+)`", prose(page))]
    for arguments in mentions + [arguments for _, arguments in examples(page)]:
        assert not unknown_words(arguments), arguments
    for module in re.findall(r"python -m ((?:benchmarks|training)[\w.]+)", page.read_text("utf-8")):
        assert (ROOT / f"{module.replace('.', '/')}.py").exists(), module


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages([*PAGES, ROOT / "CHANGELOG.md", ROOT / "voiceveil/assets/README.md"])
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def lay_out_files(folder, page):
    """The inputs that the examples name. If the page shows a table of speakers, that names the interviews."""
    clips = {
        "a.wav": reading("0870"),
        "b.wav": reading("0890"),
        "c.wav": reading("0920"),
        "interview.wav": reading(),
    }
    table = "".join(blocks(page, "csv")[:1])
    (folder / "people.csv").write_text(table)
    names = re.findall(r"^[^,]+\.wav", table, re.MULTILINE) or ["ada/first.wav", "ada/second.wav", "bo/first.wav"]
    for name, audio in zip(names, cycle([reading("0880"), reading(), other_reader()[:50_000]])):
        clips[f"interviews/{name}"] = audio
    for name, audio in clips.items():
        saved(folder / name, audio)
    shutil.copy(folder / "interview.wav", folder / "interview.m4a")  # a recording is known by its content


@pages([page for page in PAGES if blocks(page, "python")])
def test_a_page_s_programs_run(bare, page):
    lay_out_files(bare.folder, page)
    for program in blocks(page, "python"):
        result = bare.run(sys.executable, "-c", program, cwd=bare.folder)
        assert result.returncode == 0, result.stderr


def run_at_a_terminal(user, arguments, typed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{typed}\n".encode())
    result = user.voiceveil(*arguments, stdin=terminal, cwd=user.folder, timeout=300)
    os.close(keyboard)
    os.close(terminal)
    assert result.returncode == 0, f"{shlex.join(arguments)}: {result.stderr}"


@pages([page for page in PAGES if any(arguments not in NOT_RUN for _, arguments in examples(page))])
def test_a_page_s_commands_run_in_their_order(models, pulse, page):
    """The receiver listens on this machine alone, whatever address an example gives it."""
    steps = [arguments for _, arguments in examples(page) if arguments not in NOT_RUN]
    lay_out_files(pulse.folder, page)
    pulse.configure(recognizer=models.recognizer)
    if ["room"] in steps:
        pulse.start_playing(np.tile(long_reading(), 4))
    with Desktop(None) as home:
        if any("home" in arguments for arguments in steps):
            address = home.start_receiver("--output", "none")
            if not any(arguments[:2] == ["link", "pair"] for arguments in steps):
                run_at_a_terminal(pulse, ["link", "pair", address, "--name", "home"], home.pairing_code())
        for arguments in steps:
            if arguments[:2] == ["link", "pair"]:
                run_at_a_terminal(pulse, ["link", "pair", address, *arguments[3:]], home.pairing_code())
            elif arguments[0] == "run":
                pulse.voiceveil("stop")
                pulse.start_filter(*arguments[1:])
            elif arguments[:2] != ["link", "serve"]:
                if arguments[0] == "audit" and not (pulse.folder / arguments[2]).exists():
                    run_at_a_terminal(pulse, ["file", *arguments[1:3]], "y")
                run_at_a_terminal(pulse, arguments, "y")
