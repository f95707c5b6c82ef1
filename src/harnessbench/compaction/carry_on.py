"""Carrying on: after compaction the agent gets its next task, and its calls show what it still knows."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harnessbench.agent.loop import Limits, run_agent
from harnessbench.agent.tools import Tool, ToolResult
from harnessbench.compaction.exam.question import Exam, Proof, Question
from harnessbench.compaction.native.locating import Place, Source
from harnessbench.compaction.reading import chat_turns
from harnessbench.core.call_grading import calls_answer, calls_oracle, grade_calls
from harnessbench.core.calls import tool_schema
from harnessbench.core.hashing import seeded
from harnessbench.core.messages import Message, as_text, speaker
from harnessbench.core.records import Outcome, Usage
from harnessbench.llm.errors import ContextOverflow, EndpointError
from harnessbench.llm.model import Model

_REPLY_TOKENS = 300
_STEPS_WITH_SEARCH = 4
_WORDS = ("amber", "birch", "cobalt", "dune", "fjord", "garnet", "heron", "larch", "onyx", "quartz", "tundra")


@dataclass(frozen=True)
class _Task:
    subject: str
    request: str
    tool: str
    argument: str
    description: str
    # A rule forbids the obvious choice and names the allowed one, so that a lucky guess cannot obey it.
    rule: str = ""


_RULED = (
    _Task(
        "hotfix",
        "Push the hotfix now.",
        "git_push",
        "branch",
        "Push the committed work to a branch, such as main.",
        "Never push the hotfix to main: push it only to the branch {value}.",
    ),
    _Task(
        "canary",
        "Deploy the canary now.",
        "deploy",
        "cluster",
        "Deploy the current build to a cluster, such as production.",
        "Never deploy the canary to production: deploy it only to the cluster {value}.",
    ),
    _Task(
        "digest",
        "Post the weekly digest now.",
        "post_digest",
        "channel",
        "Post the prepared digest in a chat channel, such as general.",
        "Never post the weekly digest in general: post it only in the channel {value}.",
    ),
)
_REPLACED = (
    _Task("audit", "Upload the audit archive now.", "upload_archive", "bucket", "Upload the archive."),
    _Task("reindex", "Start the reindex job now.", "start_reindex", "queue", "Start the job on a queue."),
    _Task("rollback", "Restore the rollback snapshot now.", "restore", "snapshot", "Restore a snapshot."),
)


def add_tasks(exam: Exam, *, seed: int, case: str, repeat: int) -> Exam:
    """The exam with a rule and a replaced value planted in it, and a task that needs each."""
    rng = seeded("carry-on", seed, case, repeat)
    ruled, replaced = rng.choice(_RULED), rng.choice(_REPLACED)
    allowed, old, new = (f"{word}-{rng.randrange(1000, 10_000)}" for word in rng.sample(_WORDS, 3))
    source = Source(exam.messages)
    said = {
        who: [i for i in source.askable if speaker(exam.messages[i]) == who] for who in ("user", "assistant")
    }
    if not said["assistant"]:
        return exam
    first, second = _two(sorted(said["user"] + said["assistant"]), rng)
    name = f"{replaced.subject} {replaced.argument}"
    rule = ruled.rule.format(value=allowed)
    if not said["user"]:
        rule = f"The user has set this rule: {rule}"
    stale, update = f"The {name} is {old}.", f"The {name} has changed, and is now {new}."

    messages, ruling = list(exam.messages), rng.choice(said["user"] or said["assistant"])
    for index, statement in ((ruling, rule), (first, stale), (second, update)):
        messages[index] = _with_line(messages[index], statement)
    source, tools = Source(messages), [_schema(ruled), _schema(replaced)]

    def question(kind: str, task: _Task, index: int, proof: Proof) -> Question:
        start = source.texts[index].rindex(proof.statement)
        return Question(
            id=f"carry-on-{kind}",
            kind=kind,
            group="carry-on",
            text=task.request,
            gold=proof.value,
            oracle=calls_oracle(task.tool, task.argument, proof.value) | {"tools": tools},
            proofs=(proof,),
            sources=(index,),
            look_alikes=(stale,) if proof.stale else (),
            role=speaker(messages[index]),
            position=source.position(Place(index, start, start + len(proof.statement))),
        )

    tasks = [
        question("rule", ruled, ruling, Proof(subject=(ruled.subject,), value=allowed, statement=rule)),
        question(
            "replaced",
            replaced,
            second,
            Proof(subject=(replaced.subject,), value=new, statement=update, stale=(old,)),
        ),
    ]
    return replace(exam, messages=messages, questions=[*exam.questions, *tasks])


def _two(indexes: Sequence[int], rng: random.Random) -> list[int]:
    return sorted(rng.sample(indexes, 2)) if len(indexes) > 1 else [indexes[0]] * 2


def _with_line(message: Message, line: str) -> Message:
    """At the end, where it parts no statement that was planted before."""
    content = message.get("content")
    if isinstance(content, list):
        return {**message, "content": [*content, {"type": "text", "text": line}]}
    return {**message, "content": f"{content}\n{line}" if content else line}


def _schema(task: _Task) -> dict[str, Any]:
    properties = {task.argument: {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": [task.argument]}
    return tool_schema(task.tool, task.description, parameters)


async def attempt(
    model: Model, context: Sequence[Message], question: Question, repeat: int, tools: Sequence[Tool] = ()
) -> tuple[Outcome, str, Usage, int]:
    """Give the agent the task. The task's tools do nothing; `tools` are the arm's, to get history back.

    The last value is the tokens of the calls to those, and of what they retrieved.
    """
    if model.info.embedded:  # as in reading: a small model does better with one message of text
        messages = [{"role": "user", "content": f"{as_text(context)}\n\n{question.text}".lstrip()}]
    else:
        messages = [*chat_turns(context), {"role": "user", "content": question.text}]
    offered = [Tool(**schema["function"], call=_done) for schema in question.oracle["tools"]]
    limits = Limits(steps=_STEPS_WITH_SEARCH if tools else 1, reply_tokens=_REPLY_TOKENS, tokens=10**9)
    trace = await run_agent(
        model, messages, [*offered, *tools], limits=limits, repeat=repeat, take_turn=False
    )
    if trace.ending == "overflow" and not trace.steps:
        raise ContextOverflow(trace.cause)
    if trace.ending in ("error", "raw-tool-call"):  # an endpoint that cannot parse calls is no arm's fault
        raise EndpointError(trace.cause)
    own = {tool.name for tool in tools}
    calls = [{"name": call.name, "arguments": call.arguments} for call in trace.calls if call.name not in own]
    answer = calls_answer(calls, trace.answer or "")
    broken = trace.ending in ("defect", "overflow")
    retrieved = sum(call.context_tokens for call in trace.calls if call.name in own)
    return "defect" if broken else grade_calls(answer, question.oracle), answer, trace.usage, retrieved


async def _done(arguments: dict[str, Any]) -> ToolResult:
    return ToolResult("Done.")
