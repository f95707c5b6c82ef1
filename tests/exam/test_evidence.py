import json
import random

import pytest
from support.awkward_transcripts import step, user
from support.proofs import stands

from harnessbench.compaction.exam.evidence import surviving
from harnessbench.compaction.exam.planting import Planter
from harnessbench.compaction.exam.question import Proof, Question
from harnessbench.compaction.generate import RECIPES, generate

TAG = Proof(
    subject=("cache", "worker"),
    value="amber heron",
    statement="The tag for the cache worker must be amber heron.",
    rivals=("page index", "slate otter"),
)
TOTAL = Proof(subject=("order", "queue"), value="48120", statement="total of the order queue: 48120")
SITE = Proof(
    subject=("shop", "feed"), value="Oslo", statement="the shop feed is now in Oslo", stale=("Lima",)
)
HOST = Proof(subject=("订单", "缓存"), value="琥珀苍鹭", statement="订单缓存的主机是琥珀苍鹭。")


@pytest.mark.parametrize(
    ("proof", "text"),
    [
        (TAG, f"Fine. {TAG.statement} Next."),
        (TAG, "- Cache worker: tag = `Amber Heron`"),
        (TAG, "The user wants **amber heron** as the tag of the worker that fills the cache."),
        (TAG, "| cache_worker | amber heron |"),
        (TAG, "cache worker → amber-heron"),
        (TAG, "Tags: page index uses slate otter, cache worker uses amber heron"),
        (TAG, "For the cache, amber heron is the worker's tag."),
        (TOTAL, "The order queue held 48,120 rows."),
        (SITE, "The shop feed moved from Lima to Oslo."),
        (SITE, "shop feed: Oslo (was Lima)"),
        (SITE, json.dumps(["Use Lima for the shop feed", SITE.statement])),
        (HOST, "已确认订单缓存运行在琥珀苍鹭上。"),
        (HOST, json.dumps({"note": HOST.statement})),
    ],
)
def test_a_paraphrase_is_evidence(proof, text):
    assert stands(proof, text)


@pytest.mark.parametrize(
    ("proof", "text"),
    [
        (TAG, "amber heron"),
        (TAG, "The cache worker has a tag."),
        (TAG, "The cache worker was fixed. We saw amber heron."),
        (TAG, "cache worker\namber heron"),
        (TAG, json.dumps("cache worker\namber heron")),
        (TAG, "The cache has the tag amber heron."),
        (TAG, "cache worker, amber heron"),
        (TAG, "cache worker uses slate otter and page index uses amber heron"),
        (TAG, "cache worker " + "and so on " * 30 + "amber heron"),
        (TOTAL, "total of the order queue: 481205"),
        (TOTAL, "total of the order queue: 4812"),
        (SITE, "The shop feed is in Lima."),
        (SITE, "The shop feed moved from Oslo to Lima."),
        (SITE, "shop feed: Lima, Oslo"),
        (HOST, "订单缓存正常。另有琥珀苍鹭。"),
    ],
)
def test_a_value_apart_from_its_subject_is_not(proof, text):
    assert not stands(proof, text)


def test_evidence_is_found_in_arguments_and_never_across_messages():
    question = Question(id="1", kind="rule", text="?", gold=TAG.value, oracle={}, proofs=(TAG,))
    assert surviving([question], step('{"cache_worker_tag": "amber heron"}', "ok")) == [True]
    assert surviving([question], [user("cache worker:"), user("amber heron")]) == [False]


@pytest.mark.parametrize("separator", [", ", " ", "\n", "; ", " | "])
@pytest.mark.parametrize("with_subjects", [False, True])
def test_a_shuffled_list_scores_at_the_floor(exams, separator, with_subjects):
    rng = random.Random(0)
    marks = []
    for questions in exams:
        items = [question.gold for question in questions]
        if with_subjects:
            items += [" ".join(question.proofs[-1].subject) for question in questions]
        rng.shuffle(items)
        marks += surviving(questions, [user(separator.join(items))])
    # A list with nothing to mark its items off puts a value beside its own subject in 1 case of 18.
    by_chance = with_subjects and separator in (" ", " | ")
    assert sum(marks) <= (0.1 * len(marks) if by_chance else 0)


def test_values_dealt_to_the_wrong_subjects_score_nothing(exams):
    for questions in exams:
        subjects = [" ".join(question.proofs[-1].subject) for question in questions]
        pairs = [f"{subject}: {q.gold}" for subject, q in zip(subjects[1:], questions, strict=False)]
        assert not any(surviving(questions, [user(", ".join(pairs)), user("\n".join(pairs))]))


def test_a_terse_summary_in_one_line_keeps_everything(exams):
    for questions in exams:
        pairs = [f"{' '.join(proof.subject)}: {proof.value}" for q in questions for proof in q.proofs]
        assert all(surviving(questions, [user("; ".join(pairs))]))


@pytest.fixture(scope="module")
def exams():
    planters = [Planter(generate(recipe, 4000, 0), seed=0, case=recipe) for recipe in RECIPES]
    exams = [planter.plant(20, repeat) for planter in planters for repeat in range(2)]
    return [[question for question in exam.questions if question.proofs] for exam in exams]
