"""One exam through harnessbench, Inspect AI, pydantic-evals and a bare loop: time and billed input.

    python benchmarks/against_peers.py PEERS_PYTHON

PEERS_PYTHON is the Python of an environment with benchmarks/peers/requirements.in installed. The endpoint
is scripted: it answers in one second, and caches a context once a reply to it has ended.
"""

import json
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

from timing import ROOT, Took, evals, timed

from harnessbench.core.hashing import digest
from harnessbench.core.messages import as_text, full_text
from harnessbench.core.tokens import count_text

CONTEXTS, QUESTIONS, IN_FLIGHT = 8, 100, 64
HOSTED = ["--eval-model=scripted", f"--eval-concurrency={IN_FLIGHT}"]


def ours(*options: str, percent: int = 34):
    cell = f"evals/compaction/test_recall.py::test_recall[truncate-{percent}pct-coding]"  # so no controls
    exam = [
        *("--eval-arm=truncate", f"--eval-budget={percent}%", "--eval-recipe=coding", "--eval-carry-on=0"),
        *("--eval-transcript-tokens=64000", f"--eval-repeats={CONTEXTS}", f"--eval-questions={QUESTIONS}"),
    ]
    return lambda folder, env: evals(folder, cell, *exam, *HOSTED, *options, env=env)


class Provider:
    """Counts characters of input, as a provider with a prefix cache bills them."""

    def __init__(self) -> None:
        self.cached = self.uncached = self.requests = 0
        self.contexts: dict[str, int] = {}
        self._ready: set[str] = set()
        self._lock = threading.Lock()

    def __call__(self, body: dict) -> str:
        *context, question = map(full_text, body["messages"])
        key, length = digest([len(context), hash(tuple(context))]), sum(map(len, context))
        with self._lock:
            hit = key in self._ready
            self.requests += 1
            self.contexts[key] = length
            self.cached += length * hit
            self.uncached += length * (not hit) + len(question)
        time.sleep(1)
        self._ready.add(key)
        numbers = re.findall(r"^\d+\. ", question, re.MULTILINE)  # of several questions in one call
        return "\n".join(f"{number}unknown" for number in numbers) or "unknown"


def measure(name: str, run) -> list[dict]:
    from support.endpoint import KEY, Endpoint

    provider = Provider()
    with Endpoint(provider) as endpoint, tempfile.TemporaryDirectory() as folder:
        took: Took = run(Path(folder), {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": KEY})
    size = sum(provider.contexts.values())
    billed = provider.uncached + provider.cached / 10
    print(
        f"{name:42}{took}{provider.requests:6} requests{endpoint.most_in_flight:4} at once"
        f"{provider.uncached / size:6.1f}x uncached{billed / size:6.1f}x billed"
        f"  ({len(provider.contexts)} contexts of {size // len(provider.contexts):,} characters)",
        flush=True,
    )
    return endpoint.requests


def main(peers_python: str) -> None:
    count_text("")  # or the endpoint would load its tokenizer on the time of whoever comes first
    measure("harnessbench", ours())
    measure("harnessbench, a budget of 38%", ours(percent=38))
    measure("harnessbench, ten questions a call", ours("--eval-questions-per-call=10"))
    asked = measure("harnessbench, every question asked", ours("--eval-ask-all"))
    exam: dict[str, list[str]] = {}
    for body in asked:
        exam.setdefault(as_text(body["messages"][:-1]), []).append(body["messages"][-1]["content"])

    for order in ("by context", "interleaved"):
        for peer in ("inspect", "pydantic", "bare", *["primed bare"] * (order == "interleaved")):

            def run(folder: Path, env: dict[str, str], peer: str = peer, order: str = order) -> Took:
                (folder / "exam.json").write_text(json.dumps(exam))
                script = ROOT / "benchmarks" / "peers" / "sit.py"
                return timed([peers_python, script, peer, order, folder, IN_FLIGHT], env)

            measure(f"{peer}, {order}", run)
    measure(
        "harnessbench, a whole default run",
        lambda folder, env: evals(folder, "evals/compaction", *HOSTED, env=env),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
