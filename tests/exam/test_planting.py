import json
from collections import Counter
from copy import deepcopy
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.awkward_transcripts import AWKWARD, assistant, step, user
from support.proofs import stands
from support.real_logs import REAL_LOGS, longest_conversation

from harnessbench.compaction.exam.evidence import searchable, surviving
from harnessbench.compaction.exam.planting import KINDS, MAX_QUESTIONS, Planter
from harnessbench.compaction.generate import RECIPES, generate
from harnessbench.core.errors import SetupError
from harnessbench.core.grading import grade
from harnessbench.core.messages import content_text, essentials, full_text, speaker, tool_calls, unpaired
from harnessbench.core.scores import TWO_FACT_KINDS
from harnessbench.core.spelling import mentions, normalise
from harnessbench.core.tokens import count_messages


def plant(messages, questions=20, repeat=0, seed=0):
    return Planter(messages, seed=seed, case="case").plant(questions, repeat)


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(character in rest for character in part)


def assert_sound(messages, questions=20, repeat=0):
    original = deepcopy(messages)
    exam = plant(messages, questions, repeat)
    assert messages == original
    assert len({question.id for question in exam.questions}) == questions
    assert essentials(exam.messages) == essentials(messages)
    assert unpaired(exam.messages) == unpaired(messages)
    for before, after in zip(messages, exam.messages, strict=False):
        assert before is after or (before != after and is_subsequence(full_text(before), full_text(after)))
        for old, new in zip(tool_calls(before), tool_calls(after), strict=True):
            assert old == new or is_json(new["function"]["arguments"])
        if speaker(before) == "tool" and content_text(before).startswith(("{", "[")):
            assert is_json(content_text(after)) == is_json(content_text(before))

    texts = [searchable(full_text(message)).replace("\\n", "\n") for message in exam.messages]
    assert surviving(exam.questions, exam.messages) == [bool(q.proofs) for q in exam.questions]
    assert not any(surviving(exam.questions, messages))
    for question in exam.questions:
        if question.kind == "unanswerable":
            continue
        assert [i for i, text in enumerate(texts) for _ in mentions(question.gold, text)] == [
            question.sources[-1]
        ]
        assert not any(mentions(question.gold, normalise(other.text)) for other in exam.questions)
        assert question.role == speaker(exam.messages[question.sources[0]])
        assert grade(question.gold, question.oracle) == "correct"
        assert grade(question.proofs[-1].statement, question.oracle) == "correct"
        assert grade(f'{question.lead_in} {question.gold}"', question.oracle) == "correct"
        assert grade(question.lead_in, question.oracle) != "correct"
        assert all(grade(statement, question.oracle) == "wrong" for statement in question.look_alikes)
    return exam


@pytest.mark.parametrize("tokens", [2000, 30_000])
@pytest.mark.parametrize("recipe", RECIPES)
def test_an_exam_in_a_generated_transcript_is_sound(recipe, tokens):
    exam = assert_sound(generate(recipe, tokens, 1))
    assert Counter(question.kind for question in exam.questions) == dict.fromkeys(KINDS, 2)
    assert {question.role for question in exam.questions} == {"user", "assistant", "tool", None}
    assert {question.role for question in exam.questions if question.kind == "rule"} == {"user"}
    assert not exam.notes


@pytest.mark.parametrize("shape", AWKWARD)
def test_an_exam_in_an_awkward_transcript_is_sound(shape):
    exam = assert_sound(AWKWARD[shape])
    assert len(exam.messages) == len(AWKWARD[shape]) + (shape == "only a request")


@pytest.mark.parametrize("path", REAL_LOGS, ids=lambda path: path.name)
def test_an_exam_in_a_real_transcript_is_sound(path):
    assert_sound(longest_conversation(path))


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.text(), st.text(), st.text()), min_size=1, max_size=3), st.integers(1, 12))
def test_any_text_can_take_an_exam(rounds, questions):
    messages = [m for said, arguments, result in rounds for m in (user(said), *step(arguments, result, said))]
    assert_sound(messages, questions)


@pytest.mark.parametrize("shape", ["two messages", "short Chinese"])
def test_the_most_questions_fit_the_poorest_vocabulary(shape):
    exam = plant(AWKWARD[shape], MAX_QUESTIONS)
    assert sum(surviving(exam.questions, exam.messages)) == MAX_QUESTIONS * 0.9


@pytest.mark.parametrize("questions", [0, MAX_QUESTIONS + 1])
def test_a_count_out_of_range_is_refused(questions):
    with pytest.raises(SetupError, match="questions"):
        plant(AWKWARD["no tools"], questions)


def test_only_the_seed_and_the_repeat_change_an_exam():
    messages = generate("coding", 2000, 0)
    assert json.dumps(asdict(plant(messages))) == json.dumps(asdict(plant(messages)))
    golds = [
        {q.gold for q in plant(messages, **changed).questions} for changed in ({}, {"repeat": 1}, {"seed": 1})
    ]
    assert len(set.union(*golds)) > 45


@pytest.mark.parametrize("recipe", RECIPES)
def test_24_questions_fit_in_3000_tokens(recipe):
    assert count_messages(plant(generate(recipe, 2200, 0), 24).messages) <= 3100


@pytest.mark.parametrize(
    "messages",
    [
        generate("outage", 60_000, 2),
        AWKWARD["one giant result"],
        AWKWARD["one giant line"],
        AWKWARD["one giant paste"],
    ],
    ids=["generated", "result", "line", "paste"],
)
def test_facts_are_spread_over_the_whole_length(messages):
    planter = Planter(messages, seed=0, case="case")
    planted = [q for repeat in range(5) for q in planter.plant(20, repeat).questions]
    asked = [q for q in planted if q.proofs and q.kind not in TWO_FACT_KINDS]
    fifths = Counter(int(5 * question.position) for question in asked)
    assert min(fifths[fifth] for fifth in range(5)) >= 0.05 * len(asked)


def test_a_position_counts_the_tokens_before_the_fact():
    exam = plant(generate("support", 8000, 0))
    total = count_messages(exam.messages)
    for question in (question for question in exam.questions if question.proofs):
        start, end = (count_messages(exam.messages[: question.sources[0] + n]) / total for n in (0, 1))
        assert start - 1e-4 <= question.position <= end + 1e-4


def test_a_lone_request_holds_no_fact_and_the_scorecard_is_told():
    exam = plant(AWKWARD["observations"])
    assert not any(surviving(exam.questions, essentials(exam.messages)))
    assert {question.role for question in exam.questions if question.kind == "rule"} == {"assistant"}
    assert any("relays the planted rules" in note for note in exam.notes)


def test_code_blocks_stay_whole():
    block = "```py\n" + "x = 1. Then\n" * 50 + "```"
    exam = plant([user("Go."), assistant(f"Here.\n{block}\nDone."), user("More.")])
    assert block in exam.messages[1]["content"]


@pytest.mark.parametrize("repeat", range(5))
def test_a_replaced_value_comes_first_and_is_no_evidence(repeat):
    exam = plant(generate("coding", 4000, 0), repeat=repeat)
    text = "\n".join(map(full_text, exam.messages))
    for question in (question for question in exam.questions if question.kind == "replaced"):
        (proof,) = question.proofs
        assert text.index(proof.stale[0]) < text.index(proof.value)
        assert not stands(proof, text.replace(proof.statement, ""))
        assert grade(proof.stale[0], question.oracle) == "wrong"


def test_a_joined_question_needs_both_facts():
    exam = plant(generate("research", 4000, 0))
    text = "\n".join(map(full_text, exam.messages))
    proofs = [(q, proof) for q in exam.questions if q.kind == "joined" for proof in q.proofs]
    assert len(proofs) == 4
    for question, proof in proofs:
        assert surviving([question], [user(text.replace(proof.statement, ""))]) == [False]


def test_subjects_are_the_transcripts_own_words():
    messages = generate("support", 4000, 0)
    text = searchable(" ".join(map(full_text, messages)))
    assert all(
        word in text for q in plant(messages).questions for proof in q.proofs for word in proof.subject
    )


def test_values_are_plain_words_as_well_as_identifiers():
    planter = Planter(generate("coding", 8000, 0), seed=0, case="case")
    golds = [q.gold for repeat in range(5) for q in planter.plant(20, repeat).questions if q.gold]
    plain = sum(gold.replace(" ", "").isalpha() for gold in golds)
    with_digits = sum(any(map(str.isdigit, gold)) for gold in golds)
    assert min(plain, with_digits, len(golds) - plain - with_digits) >= 0.1 * len(golds)
