from hypothesis import given, settings
from hypothesis import strategies as st

from harnessbench.compaction.asking import batched
from harnessbench.compaction.exam.planting import Planter
from harnessbench.compaction.exam.question import Question
from harnessbench.compaction.generate import generate

PORTS = st.integers(8000, 8009)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(PORTS, PORTS), max_size=25), st.integers(1, 6))
def test_no_question_shares_a_call_with_one_that_quotes_its_answer(pairs, size):
    questions = [
        Question(id=str(n), kind="number", text=f"What stood after Port={shown}?", gold=str(gold), oracle={})
        for n, (shown, gold) in enumerate(pairs)
    ]
    batches = batched(questions, size)
    assert sorted(q.id for batch in batches for q in batch) == sorted(q.id for q in questions)
    for batch in batches:
        assert len(batch) <= size
        assert not any(one.gold in other.text for one in batch for other in batch if one is not other)


def test_planted_questions_fill_their_calls_in_order():
    questions = Planter(generate("coding", 4000, 0), seed=0, case="coding").plant(25, 0).questions
    assert batched(questions, 10) == [questions[:10], questions[10:20], questions[20:]]
