"""What the person is shown. It is given views only."""

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import Literal

from rich.console import Console
from rich.text import Text

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, THROW_DOWN, Rules, View, action_text, card_text
from scat_env.cards import NUM_CARDS, NUM_RANKS, RANKS, SUIT_SIGNS, SUITS
from scat_env.render.text import Phrase, counted, deed, pennies_text, score_under, showdown_phrases
from scat_env.runtime.view import Move

from ...reports.text import printable

_HELP = """\
Collect points in one suit: an ace counts 11, a face card 10, and the most is 31.
Draw or take a card and then discard one, or knock to give everyone else one last turn.
The lowest hand loses a life. A knocker who is lowest alone loses {penalty}; in a tie, none.
  d, draw     draw from the stock
  t, take     take the top discard
  k, knock    knock
  10h, TH     discard that card; the suits are s, h, d and c
  h, hint     ask the coach
  q, quit     leave the game"""
_CHOICES = {
    DRAW_STOCK: "[d]raw",
    TAKE_DISCARD: "[t]ake",
    KNOCK: "[k]nock",
    THROW_DOWN: "[t]hrow down",
    PASS: "[p]ass",
}


class Screen:
    def __init__(self, names: Sequence[str], rules: Rules) -> None:
        self._names, self._rules = names, rules
        self._plain = bool(os.environ.get("NO_COLOR"))
        if hasattr(sys.stdin, "reconfigure"):
            sys.stdin.reconfigure(errors="replace")  # a stray byte must not end a match
        if sys.stdin.isatty() and not self._plain:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (gives `input` the arrow keys)
        # Rich's own reading of NO_COLOR keeps bold and dim.
        colours: Literal["auto"] | None = None if self._plain else "auto"
        self._console = Console(
            color_system=colours, markup=False, highlight=False, emoji=False, soft_wrap=True
        )

    def say(self, *phrase: str | int, style: str = "") -> None:
        """One line, of words and card numbers."""
        parts = (
            Text(printable(part), style) if isinstance(part, str) else self._card(part) for part in phrase
        )
        self._console.print(Text(" ").join(parts))

    def _card(self, card: int) -> Text:
        suit, rank = divmod(card, NUM_RANKS)
        signs = SUIT_SIGNS if self._console.encoding.startswith("utf") else SUITS
        return Text(RANKS[rank] + signs[suit], f"{'red3' if SUITS[suit] in 'HD' else 'grey3'} on grey93")

    def help(self) -> None:
        lives = self._rules.knock_penalty
        penalty = "two lives" if lives == 2 else counted(lives, "life", "lives")
        for line in _HELP.format(penalty=penalty).splitlines():
            self.say(line)

    def deal(self, view: View) -> None:
        pennies = (f"{name}: {pennies_text(view, seat)}" for seat, name in enumerate(self._names))
        of_all = f" of {view.rules.hands}" if view.rules.hands else ""
        self.say()
        self.say(
            f"Hand {view.hands + 1}{of_all}: {self._names[view.dealer]} dealt and turned up",
            view.upcard,
            style="bold",
        )
        self.say(", ".join(pennies), style="dim")

    def move(self, move: Move) -> None:
        loud = move.action in (KNOCK, THROW_DOWN)
        self.say(f"  {self._names[move.seat]}", *deed(move), style="bold yellow" if loud else "")

    def showdown(self, view: View) -> None:
        self.say()
        for first, *rest in showdown_phrases(view, self._names):
            self.say(first, *rest, style="" if rest else "bold")

    def position(self, view: View) -> None:
        if view.phase == "discard":
            self.say("Your cards:", *view.hand)
            return
        self.say()
        if view.phase == "throw_down":
            self.say("Your cards are face down.")
            return
        self.say("Your cards:", *view.hand, f"(score {score_under(view.rules, view.hand)})")
        if view.top is not None:
            self.say("Top discard:", view.top, f"(stock {view.stock_size})")
        if view.knocker is not None:
            self.say(f"{self._names[view.knocker]} knocked, so this is your last turn.", style="bold yellow")

    def hint(self, coach: str, action: int) -> None:
        advice: Phrase = ("discard", action) if action < NUM_CARDS else (action_text(action),)
        self.say(f"Hint: {coach} would", *advice, style="cyan")

    def ask(self, view: View) -> str:
        if view.phase == "discard":
            prompt = "Discard " + ", ".join(_discard_text(view, card) for card in view.legal_actions)
        else:
            prompt = ", ".join(_CHOICES[action] for action in view.legal_actions)
        if not self._plain:
            return input(f"{prompt} > ")
        # Not `input`, as readline sends escapes of its own once any library has loaded it.
        print(f"{prompt} > ", end="", flush=True)
        if not (typed := sys.stdin.readline()):
            raise EOFError
        return typed


def _discard_text(view: View, card: int) -> str:
    kept = [other for other in view.hand if other != card]
    return f"{card_text(card)} (keeps {score_under(view.rules, kept)})"
