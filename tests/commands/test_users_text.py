"""What users type and save: backslashes, odd TOML, and text that a terminal would obey."""

import os
import shutil
import subprocess
import warnings
from pathlib import Path

import pytest

from scat_agents.commands import main
from scat_agents.commands.arguments import setting
from scat_agents.reports import text

ODD = "\x1b]0;title\x07\x9b2J\u202e\nx"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(capsys, *arguments):
    """The one line that a command is refused with."""
    try:
        status = main(arguments)
    except SystemExit as ended:
        status = ended.code
    errors = capsys.readouterr().err
    assert status == 2 and errors[:-1].isprintable() and len(errors) < 2_500
    return errors


@pytest.mark.parametrize(
    ("arguments", "nearest"), [("solve tinny", "tiny"), ("solve tiny --traget 1", "'--target'")]
)
def test_a_misspelling_gets_the_nearest_name(capsys, arguments, nearest):
    assert nearest in refusal(capsys, *arguments.split())


@pytest.mark.parametrize(
    "arguments",
    [["replay", ODD], ["evaluate", f"{ODD}.zip"], ["train", f"a/{ODD}"], ["solve", "tiny", ODD]],
    ids=range(4),
)
def test_an_error_spells_out_what_a_terminal_would_obey(capsys, arguments):
    assert r"\x1b]0;title\x07\x9b2J\u202e\nx" in refusal(capsys, *arguments)


def test_so_does_a_warning(capsys):
    refusal(capsys, "replay", "none")
    assert warnings.formatwarning("\x1b[2J", UserWarning, "file", 1) == "warning: \\x1b[2J\n"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"runs\new\best", r"runs\new\best"),
        (r"'runs\new'", r"runs\new"),
        (r'"runs\\new"', r"runs\new"),
        (r'"Zo\u00eb"', "Zoë"),
        ("a." * 30 + "zip", "a." * 30 + "zip"),
        ("[0.5, 0.1]", [0.5, 0.1]),
    ],
)
def test_a_setting_keeps_its_backslashes(typed, meant):
    assert setting(f"key={typed}") == ("key", meant)


@pytest.mark.parametrize(
    "line",
    [
        r'opponents = "C:\Users\ann"',
        r'opponents = "runs\mine"',
    ],
)
def test_a_backslash_path_in_a_config_gets_a_hint(capsys, line):
    Path("mine.toml").write_text(f"seed = 1\n{line}\n")
    assert "single quotes" in refusal(capsys, "train", "mine.toml")


def test_an_invisible_character_in_a_config_is_named(capsys):
    Path("mine.toml").write_text("seed =\xa01\n", encoding="utf-8")
    assert "holds a no-break space" in refusal(capsys, "train", "mine.toml")


def test_toml_nested_past_pythons_limit_is_refused(capsys):
    deep = "[" * 2_000 + "]" * 2_000
    Path("deep.toml").write_text(f"steps = {deep}")
    assert "nested too deeply" in refusal(capsys, "train", "deep.toml")
    assert "lives must be" in refusal(capsys, "play", "--rule", f"lives={deep}")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_config_in_another_encoding_is_refused_by_cause(capsys, encoding):
    Path("mine.toml").write_text("seed = 1  # Zoë\n", encoding)
    assert "save it as UTF-8" in refusal(capsys, "train", "mine.toml")


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_quoted_words_back():
    words = ["plain", "", "a b", "it's $HOME `x` \\"]
    line = text.shell_words(words)
    printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True).stdout
    assert line.isprintable() and os.fsdecode(printed).split("\0")[:-1] == words
