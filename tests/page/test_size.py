import base64
import random

from hypothesis import given, settings
from hypothesis import strategies as st
from support.page_runs import agent_run, compaction_run, keep, page_data

from harnessbench.scorecard.page import exhibits
from harnessbench.scorecard.page.render import render_page
from harnessbench.scorecard.page.texts import Texts


def resolved(stored):
    return [stored[text] if isinstance(text, int) else text for text in stored]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.text("ab", max_size=60), st.booleans()), unique=True), st.integers(0, 300))
def test_texts_fit_their_allowance_and_every_gap_is_counted(given_texts, allowance):
    texts = Texts()
    originals = {texts.add(text, "ab" if focus else ""): text for text, focus in given_texts}
    stored = texts.within(allowance)
    shown = resolved(stored)
    kept = 0
    for index, original in originals.items():
        at = 0
        text = shown[index]
        for part in [text] if isinstance(text, str) else text:
            if isinstance(part, str):
                assert original.startswith(part, at)
                kept += len(part) * (text is stored[index])
            at += len(part) if isinstance(part, str) else part
        assert at == len(original)
    assert kept <= allowance
    whole = [text for text in stored if isinstance(text, str)]
    assert len(whole) == len(set(whole))
    assert texts.characters > allowance or shown == list(originals.values())


def test_twenty_thousand_trials_on_text_that_does_not_compress_fit_in_ten_megabytes(view):
    arms = {f"arm-{n}": n / 20 for n in range(11)}
    run = compaction_run(arms, cases="abcde", repeats=6, questions=19, messages=400, words=2)
    rng = random.Random(0)
    for blob in run.blobs.values():
        if isinstance(blob, dict):
            before, after = (base64.b85encode(rng.randbytes(2000)).decode() for _ in range(2))
            blob["content"] = before + blob["content"] + after
    assert sum(len(cell.trials) for cell in run.cells) > 20_000
    tab = view(run)
    assert len(tab.content().encode()) < 10_000_000
    assert "are shortened here" in tab.inner_text("#shortened")
    tab.locator("#s1-trials").get_by_label("Kind").select_option("rule")
    tab.locator("#s1-trials .listing button").first.click()
    assert "characters left out of this page" in tab.inner_text("dialog")
    assert tab.locator("dialog mark").first.inner_text().startswith("port-")


def test_a_small_run_is_whole():
    page = render_page([compaction_run()], gate=None, private_view=False)
    assert all(isinstance(text, str) for text in resolved(page_data(page)["texts"]))
    assert 'id="shortened"' not in page


def test_where_screenshots_do_not_all_fit_those_of_failures_stay(monkeypatch):
    run = agent_run(tasks=4)
    trials = [trial for cell in run.cells for trial in cell.trials]
    for number, trial in enumerate(trials):
        trial.details["screenshot"] = keep(run, f"data:image/png;base64,{number:078}")
    failures = [run.blobs[trial.details["screenshot"]] for trial in trials if trial.outcome != "correct"]
    monkeypatch.setattr(exhibits, "IMAGE_BYTES", 100 * len(failures))
    page = render_page([run], gate=None, private_view=False)
    assert sorted(filter(None, page_data(page)["images"])) == failures
    assert f"Some images ({len(trials) - len(failures)}) are left out" in page
