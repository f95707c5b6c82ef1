"""Rows, and the sentences that are said of them."""

from dataclasses import replace

import pytest
from support.runs import always, chance, never, probe_run, recall_cells, recall_run, task_cells, task_run

from harnessbench.compaction.checks import DEFECTS
from harnessbench.compaction.exam.planting import KINDS
from harnessbench.core.records import Defect, Trial
from harnessbench.core.scores import TWO_FACT_KINDS
from harnessbench.gate.limits import RULE_LOST
from harnessbench.scorecard.comparisons import compare
from harnessbench.scorecard.findings import findings, pair_sentence
from harnessbench.scorecard.rows import OVER_BUDGET, WINDOW_OVERFLOW
from harnessbench.scorecard.summary import summarise


def row(run, arm="mine"):
    return next(row for row in summarise(run).rows if row.key.arm == arm)


def said(run):
    (finding,) = findings(summarise(run)).values()
    return " ".join(finding.headline + finding.caveats)


def test_the_kinds_and_defects_named_here_are_the_benchmarks_own():
    assert {OVER_BUDGET, RULE_LOST, WINDOW_OVERFLOW} <= DEFECTS.keys()
    assert set(KINDS) > TWO_FACT_KINDS == {"replaced", "joined"}


def test_each_outcome_counts_as_the_rules_say():
    outcomes = ["correct", "correct", "wrong", "abstained", "defect", "not-asked", "error", "not-applicable"]
    run = recall_run({"mine": lambda case, repeat, number: outcomes[number]}, questions=8, repeats=1)
    mine = row(run)
    assert (mine.score.value, mine.score.n, mine.errors, mine.not_applicable) == (2 / 6, 6, 1, 1)
    assert "1 trial of mine ended in an error" in summarise(run).warnings[0]
    assert "over questions" in said(run)


def test_invention_on_lost_facts_counts_only_those_that_were_asked():
    outcomes = ["correct", "wrong", "abstained", "abstained", "abstained", "not-asked", "error"]
    run = recall_run({"mine": lambda case, repeat, number: outcomes[number]}, questions=7, repeats=1)
    for trial in run.cells[0].trials:
        trial.kind, trial.evidence = "rule", trial.outcome == "correct"
    assert row(run).apart["invented_when_lost"].value == 1 / 4


def test_errors_alone_are_no_score():
    assert row(recall_run({"mine": lambda *trial: "error"})).score is None


def test_a_crash_without_a_model_loses_the_evidence_and_makes_no_score():
    mine = row(recall_run({"mine": lambda *trial: "defect"}, model=False))
    assert (mine.score, mine.evidence.value) == (None, 0)


def test_other_groups_are_reported_apart():
    run = recall_run({"mine": always}, repeats=1)
    extra = {
        "unanswerable": ["wrong", "correct", "correct", "correct", "not-asked", "unscored", "error"],
        "native": ["correct", "wrong"],
        "carry-on": ["wrong"],
    }
    run.cells[0].trials += [
        Trial(item=f"{group}{n}", repeat=0, group=group, outcome=outcome, evidence=False)
        for group, outcomes in extra.items()
        for n, outcome in enumerate(outcomes)
    ]
    mine = row(run)
    assert (mine.score.value, mine.evidence.value) == (1, 1)
    assert [mine.apart[name].value for name in ("invented", "native", "carry_on")] == [0.25, 0.5, 0]


def test_a_miss_is_the_strategys_or_the_readers():
    run = recall_run({"mine": lambda case, repeat, number: number >= 5}, repeats=1)
    trials = run.cells[0].trials
    trials[0].evidence = trials[1].searchable = True
    for trial in trials[:10]:
        trial.compacted = True
    mine = row(run)
    assert mine.misses == {"strategy": 3, "reader": 2}
    assert (mine.apart["compacted_region"].value, mine.apart["searchable_only"].value) == (0.5, 0.05)
    assert {role: score.n for role, score in mine.by_role.items()} == {"tool": 18, "user": 2}


def test_the_order_of_cells_changes_nothing():
    run = recall_run({"a": chance(0.5), "b": chance(0.6, 1)}, cases="xyz")
    assert summarise(run).rows == summarise(replace(run, cells=run.cells[::-1])).rows


def test_a_winner_must_beat_every_other_arm():
    assert "a is best" in said(recall_run({"a": chance(0.9), "b": chance(0.5, 1), "c": chance(0.2, 2)}))
    text = said(recall_run({"a": chance(0.9), "b": chance(0.88, 1), "c": chance(0.2, 2)}))
    assert "no clear winner" in text
    assert "c (" not in text


def test_equal_arms_seldom_have_a_winner_however_many_there_are():
    runs = (recall_run({f"a{n}": chance(0.6, [seed, n]) for n in range(8)}, repeats=5) for seed in range(25))
    assert sum(any(pair.leader for pair in summarise(run).comparisons) for run in runs) <= 2


@pytest.mark.parametrize(
    ("fields", "shape", "why"),
    [
        ({"summarises": True, "upper_bound": True, "model": False}, {"model": False}, "an upper bound"),
        ({"summarises": True}, {"embedded": True}, "cannot rank summarisers"),
    ],
)
def test_arms_that_may_not_be_ranked(fields, shape, why):
    run = recall_run({"mine": chance(0.3)}, **shape)
    run.cells += recall_cells("summary", always, **fields)
    summary = summarise(run)
    assert not summary.comparisons
    assert [row.key.arm for row in summary.rows if row.on_front] == ["mine"]
    assert why in said(run)
    assert "No winner" in pair_sentence(compare(row(run, "summary"), row(run)), summary)


def test_an_arm_cannot_win_by_ignoring_its_budget():
    run = recall_run({"cheat": always, "mine": chance(0.3)})
    run.cells[0].repeats[0].defects.append(Defect("over-budget"))
    assert "Not ranked (over budget): cheat" in said(run)
    assert "best" not in said(run)


def test_failed_controls_name_no_winner():
    assert "best" not in said(recall_run({"a": always, "b": never}, floor=always))


def test_arms_on_different_cases_are_compared_on_what_they_share():
    def easy_only(case, *_):
        return case == "easy"

    run = recall_run({"b": easy_only}, cases=("easy", "hard"))
    run.cells += recall_cells("a", easy_only, cases=("easy",))
    assert summarise(run).comparisons[0].difference.value == 0
    assert "no clear winner" in said(run)
    assert "Not measured on all 2 cases: a" in said(run)


def test_a_ranking_that_reverses_on_native_questions_is_flagged():
    run = recall_run({"a": chance(0.9), "b": chance(0.4)})
    assert "reverses" not in said(run)
    for cell, outcome in zip(run.cells, ("wrong", "correct"), strict=False):
        cell.trials += [Trial(item="n", repeat=r, group="native", outcome=outcome) for r in range(10)]
    assert "The ranking reverses" in said(run)


@pytest.mark.parametrize(
    ("rule", "shape", "claim"),
    [
        (always, {"tokens": 400}, "exec saves tokens at equal accuracy"),
        (always, {}, "Neither"),
        (always, {"tokens": 400, "tasks": 4, "repeats": 1}, "equal accuracy is not shown"),
        (chance(0.4), {"tokens": 400}, "tools solves more, for more tokens"),
        (lambda task, repeat, _: "error" if repeat == 0 else True, {"tokens": 400}, "accuracy is not shown"),
    ],
)
def test_a_saving_at_equal_accuracy_needs_both(rule, shape, claim):
    assert claim in said(task_run(task_cells("tools", always), task_cells("exec", rule, **shape)))


def test_no_saving_is_claimed_by_failing_cheaply_or_by_the_embedded_model():
    assert "saves" not in said(task_run(task_cells("a", never), task_cells("b", never, tokens=200)))
    text = said(task_run(task_cells("a", always), task_cells("b", never, tokens=200), embedded=True))
    assert text.startswith("No winner is named")


def test_failed_attempts_count_in_the_cost_and_errors_do_not():
    run = task_run(task_cells("mine", lambda task, repeat, _: [True, False, "error"][repeat], repeats=3))
    spent = [t.usage.tokens for cell in run.cells[:20] for t in cell.trials if t.outcome != "error"]
    mine = row(run)
    assert mine.tokens == pytest.approx(sum(spent) / 40)
    assert sum(mine.effort[part].value for part in ("fresh", "cached", "output")) == pytest.approx(
        mine.tokens
    )
    assert (mine.effort["schema"].value, mine.score.unit, mine.chains) == (60, "task", [("goto", 40)])
    assert mine.spread["success"] == pytest.approx(0.5**0.5)


def test_a_probe_that_does_not_apply_is_not_passed():
    assert "mine passes 1 of 2" in said(probe_run(a=True, b=False, c="not-applicable"))


def test_several_budgets_are_summed_up_in_the_first_sentence():
    run = recall_run({})
    for budget, facts in (("10%", 20), ("25%", 12), ("50%", 10)):
        run.cells += recall_cells("a", always, budget=budget)
        run.cells += recall_cells("b", lambda case, repeat, n, facts=facts: n < facts, budget=budget)
    assert said(run).startswith(
        "a is best at budgets of 25% and 50%, by 40 to 50 points; "
        "there is no clear winner at a budget of 10%."
    )


def test_there_is_no_front_where_no_winner_may_be_named():
    def front(run):
        return [row.key.arm for row in summarise(run).rows if row.on_front]

    assert front(task_run(task_cells("a", always))) == ["a"]
    assert not front(task_run(task_cells("a", always), embedded=True))
    assert not front(recall_run({"a": always}, ceiling=never))


@pytest.mark.parametrize(
    ("model", "words"), [(True, "recalls 10% {} of the facts"), (False, "keeps 10% {} of the evidence")]
)
def test_a_lone_arm_gets_one_sentence(model, words):
    run = recall_run({}, model=model)
    for budget, facts in (("10%", 2), ("25%", 5), (None, 10)):
        run.cells += recall_cells(
            "a", lambda case, repeat, n, facts=facts: n < facts, budget=budget, model=model
        )
    assert findings(summarise(run))["compaction"].headline == [
        f"a {words.format('(7% to 15%)')} at a budget of 10%, 25% (20% to 31%) at 25% "
        "and 50% (43% to 57%) at its own settings."
    ]


def test_a_score_that_a_defect_brought_down_says_so():
    run = recall_run({"mine": lambda case, repeat, number: repeat > 2 or "defect", "other": always})
    assert "every fact counts as lost: mine at 1,000 tokens (3 of 10 repeats)." in said(run)
    run = recall_run({"mine": never}, model=False, repeats=2)
    assert "counts as lost" not in said(run)
    run.cells[0].trials[0].cause = WINDOW_OVERFLOW
    assert "counts as lost: mine at 1,000 tokens (1 of 2 repeats)." in said(run)


@pytest.mark.parametrize(("window", "explained"), [(100, True), (1000, False)])
def test_an_overflow_is_explained_by_a_message_larger_than_the_window(window, explained):
    run = recall_run({"mine": lambda *trial: "defect"}, model=False)
    run.blobs = {"all": ["long"], "long": {"role": "user", "content": "word " * 500}}
    repeat = run.cells[0].repeats[0]
    repeat.before, repeat.details, repeat.defects = "all", {"window": window}, [Defect(WINDOW_OVERFLOW)]
    assert ("One message of coding is larger than the whole window" in said(run)) == explained


@pytest.mark.parametrize(("outcome", "flagged"), [("wrong", True), ("correct", False)])
def test_a_low_ceiling_on_carrying_on_is_flagged(outcome, flagged):
    run = recall_run({"mine": always})
    for cell in run.cells:
        cell.trials.append(Trial(item="next", repeat=0, group="carry-on", outcome=outcome))
    assert ("On carrying on even the ceiling scores" in said(run)) == flagged


def test_the_names_that_a_model_called_in_a_private_case_are_not_listed():
    cells = task_cells("mine", always, tasks=2, repeats=1)
    cells[0].private, cells[0].trials[0].details["chain"] = True, ["secret"]
    assert row(task_run(cells)).chains == [("goto", 1)]


def test_a_few_tokens_less_put_no_worse_arm_on_the_front():
    run = recall_run({"good": always})
    for arm, rule, tokens in (
        ("worse", chance(0.1), 990),
        ("cheap", chance(0.05), 500),
        ("none", never, 100),
    ):
        run.cells += recall_cells(arm, rule, tokens=tokens)
    assert {row.key.arm for row in summarise(run).rows if row.on_front} == {"good", "cheap"}
    run.cells = [cell for cell in run.cells if cell.arm != "cheap"]
    assert {row.key.arm for row in summarise(run).rows if row.on_front} == {"good"}


def test_the_first_sentence_says_when_the_best_is_the_best_of_a_few():
    run = recall_run({"a": always, "b": never}, model=False)
    assert "can be ranked" not in said(run)
    run.cells += recall_cells("ideal", always, model=False, summarises=True, upper_bound=True)
    assert findings(summarise(run))["compaction"].headline[0].endswith("Only 2 of the 3 arms can be ranked.")
    assert pair_sentence(compare(row(run, "a"), row(run, "b")), summarise(run)).endswith("one could pick.")
    assert pair_sentence(compare(row(run, "ideal"), row(run, "b")), summarise(run)).endswith("summariser).")


def test_probes_are_never_called_noise():
    run = probe_run(a=True, b=True, c=False)
    run.cells += [replace(cell, arm="other") for cell in probe_run(a=False, b=False, c=False).cells]
    sentence = pair_sentence(compare(row(run), row(run, "other")), summarise(run))
    assert sentence.startswith("Of 3 checks, only mine passes 2, and only other 0.")


def test_a_lone_summariser_without_a_model_is_given_its_upper_bound():
    run = recall_run({}, model=False)
    run.cells += recall_cells("mine", always, model=False, summarises=True, upper_bound=True)
    assert said(run).startswith(
        "As an upper bound, mine keeps 100% (98% to 100%) of the evidence at a budget"
    )


def test_a_note_that_cases_share_is_given_once():
    run = recall_run({"a": always})
    cases = list(dict.fromkeys(cell.case for cell in run.cells))
    for cell in run.cells:
        cell.notes = [f"{cell.case}: It has no tool output.", "Mind this: it is general."]
    assert summarise(run).notes("compaction") == [
        f"{', '.join(cases)}: It has no tool output.",
        "Mind this: it is general.",
    ]


def test_the_headline_says_which_arms_had_no_budget_to_be_compared_at():
    run = recall_run({"a": always, "b": never, "own": always})
    for cell in run.cells:
        cell.budget = None if cell.arm == "own" else cell.budget
    assert findings(summarise(run))["compaction"].headline[0].endswith("That leaves out own, with no budget.")
