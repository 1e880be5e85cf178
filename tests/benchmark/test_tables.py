"""The one table and page that every report is made of."""

import csv
import io
import re

from scat_agents.reports.page import Heading, Note, Page
from scat_agents.reports.table import Column, Estimate, Table

ODD = "=<script>&50%_\\input{x}|\x1b[2J\n"
COLUMNS = [Column("agent"), Column("rating", "+.3f", bars=True), Column("games", ",")]
TABLE = Table(COLUMNS, [["a", Estimate(0.25, (0.1, 0.4)), 12_000], ["bb", Estimate(-1), None]], "Ratings")


def test_text_is_aligned():
    assert TABLE.text().splitlines() == [
        "Ratings",
        "agent  rating                      games",
        "a      +0.250 (+0.100 to +0.400)  12,000",
        "bb     -1.000                          -",
    ]


def test_csv_gives_an_estimate_three_columns():
    assert TABLE.csv(3).splitlines() == [
        "format,agent,rating,rating_low,rating_high,games",
        "3,a,0.25,0.1,0.4,12000",
        "3,bb,-1,,,",
    ]
    assert Table([Column("figure"), Column("value")], []).csv(1) == "format,figure,value,low,high\n"


def test_a_users_text_stays_text_in_every_form():
    table = Table([Column(ODD), Column(ODD, "+.3f")], [[ODD, ODD]], ODD, references=[[ODD, 1.0]])
    page = Page(ODD, 1, [Heading(ODD), Note(ODD), table])
    assert all(line.isprintable() for line in page.text().splitlines()) and r"\x1b[2J\n" in page.text()
    assert "<script>" not in page.html() and "&lt;script&gt;" in page.html() and "\x1b" not in page.html()
    assert r"\input" not in page.latex() and not re.search(r"50%|\x1b", page.latex())
    assert all(len(re.findall(r"(?<!\\)\|", line)) == 3 for line in table.markdown().splitlines())
    head, row, _ = csv.reader(io.StringIO(table.csv(1)))
    assert head[1].startswith("'=") and row[1].startswith("'=")


def test_a_cross_table_of_twenty_fits_a_terminal():
    names = [f"agent-number-{number}" for number in range(20)]
    cells = {(a, b): Estimate(0.5, (0.4, 0.6)) for a in names for b in names}
    table = Table.cross(names, cells)
    assert max(map(len, table.text().splitlines())) <= 100
    assert table.text().count("+0.500") == 380
    html = Page("Cross", 1, [table]).html()
    assert html.count('title="+0.500 (+0.400 to +0.600)"') == 380 and "<small>" not in html


def test_help_is_on_the_page_alone():
    page = Page("Title", 1, [Note("printed"), Note("explained", "help"), TABLE])
    assert page.text() == f"printed\n\n{TABLE.text()}"
    assert "explained" in page.html() and 'class="range"' in page.html()
