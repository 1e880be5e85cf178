"""Figures and names as plain text."""

import shlex
from collections.abc import Sequence

_LONGEST_MESSAGE = 2_000
_TEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a row's end, LaTeX would read these two as its arguments
    "*": "{*}",
}
_NOT_IN_OT1 = "ÐÞðþ"  # of the letters from À to ÿ; OT1 is LaTeX's default font encoding


def printable(text: str) -> str:
    """Spells out what a terminal would obey, or a file could not hold."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def message_text(message: object) -> str:
    """An error or a warning as one printable line. Its middle is dropped if it quotes something huge."""
    text, half = str(message).rstrip("\n"), _LONGEST_MESSAGE // 2
    return printable(text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}")


def shell_words(words: Sequence[str]) -> str:
    """The words as a command line to paste into a shell."""
    return printable(shlex.join(words))


def tex_text(text: str) -> str:
    """The text as LaTeX prints it. What pdfLaTeX has no letter for is spelt as its code."""
    plain = "".join(
        letter
        if " " <= letter <= "~" or ("À" <= letter <= "ÿ" and letter not in _NOT_IN_OT1)
        else ascii(letter)[1:-1]
        for letter in text
    )
    return "".join(_TEX.get(letter, letter) for letter in plain).replace("--", "-{}-{}")  # or it is a dash
