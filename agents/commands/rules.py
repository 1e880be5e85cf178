"""Print the rules of Scat on one screen."""

import argparse

# Within 80 columns and 22 lines, and in ASCII, for any terminal.
RULES = """\
Scat (31, Blitz), for 2 to 9 players: do not hold the worst hand.

Score     You hold three cards, and score the points of your best suit.
          An ace is 11, a king, queen or jack 10, any other card its number.
          The king and 9 of spades with the ace of hearts score 19.
Turn      Draw from the face-down stock, or take the top discard. Then discard
          a card, but not the discard that you just took. Or knock instead.
Knock     Each other player gets one last turn. Then all hands are shown.
Showdown  The lowest score loses a life, and so does each player tied for it.
          A knocker who is lowest alone loses two lives; in a tie, none.
          If the stock runs out, or 100 turns pass, hands are shown too.
31        An ace with two ten-point cards of its suit ends the hand at once,
          and every other player loses a life.
Match     You start with three pennies, and pay one for each life lost. With
          none left you play on (the free ride) until your next loss puts you
          out. The last player in wins.
Reward    For a hand, the lives that the average rival loses, less your own.
          Its mean is "lives a hand". For a match, +1 to the winner, and the
          losers share -1.

Try it with `scat play`. docs/rules.md has the variants and the fine points."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> int:
    print(RULES)
    return 0
