"""All that happened in one agent trial, and the trial that it comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from harnessbench.core.messages import Message
from harnessbench.core.oracles import judge
from harnessbench.core.records import Outcome, Trial, Usage
from harnessbench.core.store import to_plain
from harnessbench.core.tokens import count_text

Ending = Literal[
    "answered",
    "step-limit",
    "time-limit",
    "token-limit",
    "raw-tool-call",  # the reply was the markup of a call, which the endpoint had not turned into one
    "script-failed",  # a scripted solver could not go on from what the tools gave it
    "overflow",  # the arm's schemas or output filled the window
    "defect",  # the arm hung or crashed
    "error",  # the endpoint or the benchmark failed
]
CallStatus = Literal[
    "ok",
    "error",  # the tool said that it failed
    "malformed",  # no such tool, or arguments that are not a JSON object
    "defect",
    "unanswered",  # an outside agent never sent the model a result
]

_WITHOUT_AN_ANSWER: dict[Ending, Outcome] = {"overflow": "defect", "defect": "defect", "error": "error"}


@dataclass(slots=True, kw_only=True)
class Call:
    name: str
    arguments: str  # as the model wrote them
    status: CallStatus
    seconds: float = 0.0
    tokens: int = 0  # of the result, by our ruler
    result: int | None = None  # the index of the result's message

    @property
    def context_tokens(self) -> int:
        """Of the arguments and the result."""
        return count_text(self.arguments) + self.tokens


@dataclass(slots=True, kw_only=True)
class Step:
    """One reply, and the calls that it made."""

    message: int  # the index of the reply
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0  # the model's own, without queueing
    tool_seconds: float = 0.0
    finish_reason: str = ""
    calls: list[Call] = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class Trace:
    messages: list[Message]
    tools: list[dict[str, Any]] = field(default_factory=list)
    examples: list[Message] = field(default_factory=list)  # sent after the system prompt
    schema_tokens: int = 0  # in each request
    steps: list[Step] = field(default_factory=list)
    ending: Ending = "answered"
    answer: str | None = None
    cause: str = ""  # why there is no answer
    scripted: bool = False  # no model took part: `usage` is by our ruler
    # An outside agent's other conversations: sub-agents, summaries, titles. They count in every total.
    asides: list["Trace"] = field(default_factory=list)

    @property
    def all_steps(self) -> list[Step]:
        return [step for trace in (*self.asides, self) for step in trace.steps]

    @property
    def turns(self) -> int:
        return len(self.all_steps)

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.all_steps), Usage())

    @property
    def unread_tokens(self) -> int:
        """Of the last results, where they were too many for the window or for the limit on tokens."""
        too_many = self.ending in ("overflow", "token-limit")
        return sum(call.tokens for step in self.steps[-1:] for call in step.calls) if too_many else 0

    @property
    def seconds(self) -> float:
        return sum(step.seconds + step.tool_seconds for step in self.all_steps)

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.all_steps for call in step.calls]

    @property
    def chain(self) -> list[str]:
        return [call.name for call in self.calls]

    @property
    def tokens(self) -> int:
        """What the arm put into the context, by our ruler: schemas, arguments and results."""
        return self.schema_tokens + sum(call.context_tokens for call in self.calls)

    @property
    def tool_counts(self) -> dict[str, dict[str, int]]:
        """Calls, successes and failures of every tool that was offered or called."""
        names = [*(tool["function"]["name"] for tool in self.tools), *self.chain]
        counts = {name: {"calls": 0, "successes": 0, "failures": 0} for name in names}
        for call in self.calls:
            counts[call.name]["calls"] += 1
            if call.status != "unanswered":
                counts[call.name]["successes" if call.status == "ok" else "failures"] += 1
        return counts

    @property
    def outcome_without_answer(self) -> Outcome:
        return _WITHOUT_AN_ANSWER.get(self.ending, "wrong")

    def end(self, ending: Ending, cause: str) -> None:
        self.ending, self.cause = ending, cause

    def trial(
        self, *, oracle: dict[str, Any], keep: Callable[[object], str], veto: str = "", **fields: Any
    ) -> Trial:
        """Grade the answer. A `veto` says why the task was not done, whatever the answer claims."""
        if veto:
            oracle = {**oracle, "veto": veto}
        outcome = self.outcome_without_answer if self.answer is None else judge(self.answer, oracle)
        if self.scripted and outcome != "error":
            fields["evidence"], outcome = outcome == "correct", "unscored"
        details = {
            "ending": self.ending,
            "turns": self.turns,
            "calls": len(self.calls),
            "chain": self.chain,
            "tools": self.tool_counts,
            "schema_tokens": self.schema_tokens,
            "unread_tokens": self.unread_tokens,
            **fields.pop("details", {}),
        }
        return Trial(
            outcome=outcome,
            answer=self.answer,
            cause=self.cause or veto,
            oracle=oracle,
            tokens=self.tokens,
            # Nobody paid for these, but without them the arm that returned most would look cheapest.
            usage=self.usage + Usage(prompt=self.unread_tokens),
            seconds=self.seconds,
            trace=keep(to_plain(self)),
            details=details,
            **fields,
        )
