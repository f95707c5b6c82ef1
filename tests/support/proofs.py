from harnessbench.compaction.exam.evidence import surviving
from harnessbench.compaction.exam.question import Question


def stands(proof, text):
    question = Question(id="1", kind="rule", text="", gold=proof.value, oracle={}, proofs=(proof,))
    return surviving([question], [{"role": "user", "content": text}]) == [True]
