"""`scat rules`."""

from scat_agents.commands import main
from scat_env import Rules, score


def test_it_fits_one_screen_and_tells_the_default_game(capsys):
    assert main(["rules"]) == 0
    text = capsys.readouterr().out
    assert text.isascii() and text.count("\n") < 24 and max(map(len, text.splitlines())) < 80
    rules, said = Rules(), " ".join(text.split())
    words = {2: "two", 3: "three"}
    assert f"lowest alone loses {words[rules.knock_penalty]} lives" in said
    assert f"{words[rules.lives]} pennies" in said and f"{rules.max_turns} turns" in said
    assert f"king and 9 of spades with the ace of hearts score {score(['KS', '9S', 'AH']):g}" in said
