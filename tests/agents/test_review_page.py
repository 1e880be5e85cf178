"""The review's page, in a real browser."""

import dataclasses
import json
import shutil

import pytest

from scat_agents.commands import main
from scat_agents.evaluation import evaluate
from scat_env.records import read_records
from scat_env.records.files import RecordFile

playwright = pytest.importorskip("playwright.sync_api")
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NAME = "</script><img src=x onerror=alert(1)>&"


@pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")
def test_a_person_steps_through_the_games(tmp_path):
    evaluate("random", "nash", "tiny", games=12, record=tmp_path / "played.jsonl")
    records = [
        dataclasses.replace(
            record, players=tuple(NAME if name == "random" else name for name in record.players)
        )
        for record in read_records(tmp_path / "played.jsonl")
    ]
    RecordFile(tmp_path / "games.jsonl").add(records)
    assert main(["review", str(tmp_path / "games.jsonl"), "--out", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    worst, address, faults, fetched = report["blunders"][0], (tmp_path / "report.html").as_uri(), [], []

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page(offline=True)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address)
        assert page.inner_text("#place") == "hand 1, move 1" and page.is_disabled("#back")
        page.click("#next")
        assert page.inner_text("#place") == "hand 1, move 2"
        page.keyboard.press("ArrowLeft")
        assert page.inner_text("#place") == "hand 1, move 1"

        page.click("#blunders button")
        assert page.input_value("#game") == str(worst["game"])
        assert page.inner_text("#story").startswith(NAME) and page.locator("img").count() == 0
        held = [card[:-1] + "♠♥"["SH".index(card[-1])] for card in worst["cards"]]
        assert page.locator(".moving .card").all_inner_texts() == held
        assert f"cost {worst['cost']:.3f} lives" in page.inner_text("#decision")
        assert page.inner_text("tr.played th") == worst["played"]
        chances = page.locator("#decision tr td:nth-child(2)").all_inner_texts()
        assert sum(float(text.rstrip("%")) for text in chances) == pytest.approx(100, abs=2)
        believed = page.locator(".chances td").all_inner_texts()
        assert sum(int(text or 0) for text in believed) == pytest.approx(300, abs=3)
        assert page.locator(".chances .held").count() == 3
        page.uncheck("#open")
        assert page.locator(".card.back").count() == 3 and page.locator(".chances .held").count() == 0

        page.select_option("#game", "1")
        found = int(page.locator("#decision .notice").count())
        while page.is_enabled("#mistake"):
            page.click("#mistake")
            found += 1
        assert found == report["mistakes"]
    assert faults == [] and fetched == [address]
