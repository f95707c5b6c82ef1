"""The client against a real HTTP server that misbehaves as providers do."""

import asyncio
import random
import socket
import threading

import pytest
from support.endpoint import KEY, Endpoint, Raw, completion, error

from harnessbench.core.errors import SetupError
from harnessbench.core.tokens import count_text
from harnessbench.llm import sender, transport
from harnessbench.llm.errors import (
    CapReached,
    ContextOverflow,
    CutOff,
    EndpointError,
    Refusal,
    RunStopped,
    SilentCut,
)
from harnessbench.llm.gateway.request import ChatRequest
from harnessbench.llm.hub import Hub, HubSettings
from harnessbench.llm.limiter import Limiter
from harnessbench.llm.model import Model
from harnessbench.llm.prices import find_listing

OLLAMA = {"system_fingerprint": "fp_ollama"}
LONG = [{"role": "user", "content": "some shared history " * 600}]
NOTED = {"role": "assistant", "content": "Noted."}
TOOLS = [{"type": "function", "function": {"name": "grep", "parameters": {"type": "object"}}}]
RAN_OUT = "Could not finish the message because max_tokens or model output limit was reached."


def said(text):
    return [{"role": "user", "content": text}]


def echo(body):
    return f"echo {body['messages'][-1]['content']}"


@pytest.fixture
def using(endpoint, tmp_path):
    """`using(work, **settings)` runs `work(model, hub)` in a new hub on the test's one cache."""
    endpoint.script = echo

    def run(work, role="reader", **settings):
        async def main():
            hub = Hub(HubSettings(**{"model": "scripted", "cache": tmp_path / "cache", **settings}))
            try:
                return await work(await Model.open(hub, role), hub)
            finally:
                await hub.close()

        return asyncio.run(main())

    return run


def ask(text="hello", **fields):
    return lambda model, hub: model.chat(said(text), **{"max_tokens": 20, **fields})


def ask_many(count, shared=()):
    return lambda model, hub: model.chat_each(shared, [said(f"q{n}") for n in range(count)], max_tokens=20)


def test_a_reply_is_cached_by_all_that_determines_it(using, endpoint):
    assert using(ask()) == using(ask())
    assert len(endpoint.requests) == 1
    for other in (ask("bye"), ask(repeat=1), ask(max_tokens=21), ask(temperature=0)):
        using(other)
    using(ask(), model="another")
    assert len(endpoint.requests) == 6


def test_identical_requests_in_flight_are_sent_once(using, endpoint):
    using(lambda model, hub: asyncio.gather(*(ask()(model, hub) for _ in range(5))))
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("damage", [lambda t: t[:20], lambda t: t.replace("echo", "ohce"), lambda t: "null"])
def test_a_damaged_entry_is_a_miss(using, endpoint, tmp_path, damage):
    using(ask())
    (entry,) = (tmp_path / "cache").rglob("*.json")
    entry.write_text(damage(entry.read_text()))
    assert using(ask()).text == "echo hello"
    assert len(endpoint.requests) == 2


def test_two_runs_at_once_share_a_cache(using, endpoint):
    runs = [threading.Thread(target=using, args=(ask_many(40),)) for _ in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    endpoint.requests.clear()
    assert [reply.text for reply in using(ask_many(40))] == [f"echo q{n}" for n in range(40)]
    assert not endpoint.requests


def test_a_cache_that_cannot_be_written_stops_the_spending(using, endpoint, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    with pytest.raises(RunStopped, match="Cannot write the reply cache"):
        using(ask_many(50), concurrency=2)
    assert len(endpoint.requests) <= 4


def test_concurrency_is_reached_and_never_passed(using, endpoint):
    together = threading.Barrier(7, timeout=30)
    endpoint.script = lambda body: str(together.wait())
    using(ask_many(28), concurrency=7)
    assert endpoint.most_in_flight == 7


def test_one_question_goes_first_so_that_the_prefix_is_cached(using, endpoint):
    in_flight = []
    endpoint.delay = 0.1
    endpoint.script = lambda body: in_flight.append(endpoint.in_flight) or "ok"
    using(ask_many(9, LONG))
    assert in_flight[:2] == [1, 1]
    assert endpoint.most_in_flight > 1


def test_a_late_contexts_first_question_does_not_wait_for_an_earlier_contexts_last(using, endpoint):
    endpoint.delay = 0.05

    async def one_then_another(model, hub):
        early = asyncio.ensure_future(ask_many(20, LONG)(model, hub))
        await ask_many(1, LONG)(model, hub)  # its first question, after which the rest queue
        await ask_many(2, [*LONG, NOTED])(model, hub)
        await early

    using(one_then_another, concurrency=2)
    assert [len(body["messages"]) for body in endpoint.requests].index(3) < 15


def test_a_fifth_of_requests_failing_changes_no_reply(using, endpoint):
    faults = [
        error(429, "slow down", Retry_After="0.05"),
        error(500, "oops"),
        Raw(None),
        Raw(200, {}, after=4),
        Raw(200, {"error": {"message": "upstream died", "code": 502}}),
        Raw(200, {"choices": []}),
        Raw(200, {"choices": [{"message": {"content": None}, "finish_reason": None}]}),
        error(500, "Context size has been exceeded."),
        error(402, "wait for the requests in flight", Retry_After="0"),
        Raw(200, "<html>gateway</html>"),
    ]
    rng, used = random.Random(1), []

    def flaky(body):
        if rng.random() < 0.2:
            used.append(faults[len(used) % len(faults)])
            return used[-1]
        return echo(body)

    endpoint.script = flaky
    replies = using(ask_many(100), timeout=2)
    assert [reply.text for reply in replies] == [f"echo q{n}" for n in range(100)]
    assert len(used) > len(faults)


def test_concurrency_backs_off_and_recovers(using, endpoint):
    endpoint.delay = 0.05
    seen = []

    def overloaded_for_a_while(body):
        seen.append(endpoint.in_flight)
        return error(429, "slow down") if 20 < len(seen) <= 50 else "ok"

    endpoint.script = overloaded_for_a_while
    using(ask_many(160), concurrency=8)
    assert max(seen[44:50]) <= 2
    assert max(seen[80:]) >= 6


def test_the_limiter_frees_the_slot_of_a_cancelled_request():
    async def main():
        limiter = Limiter(1)

        async def hold(seconds):
            async with limiter.slot(0):
                await asyncio.sleep(seconds)

        tasks = [asyncio.ensure_future(hold(60)) for _ in range(3)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.wait_for(hold(0), 5)
        return limiter._in_flight

    assert asyncio.run(main()) == 0


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(429, "You exceeded your current quota", "insufficient_quota"), "quota or credit"),
        (error(402, "Insufficient credits"), "quota or credit"),
        (error(429, "Limit reached", "project_spend_limit_exceeded"), "quota or credit"),
        (error(400, "You have reached your specified API usage limits."), "quota or credit"),
        (error(429, "Rate limit exceeded: free-models-per-day"), "quota or credit"),
        (error(403, "Key limit exceeded"), "quota or credit"),
        (error(404, "no such model", "model_not_found"), "does not serve 'scripted'"),
        (error(400, "model 'scripted' not found"), "does not serve 'scripted'"),
        (error(403, "forbidden"), "refused the API key"),
    ],
)
def test_a_hopeless_failure_stops_the_run_at_once(using, endpoint, response, message):
    endpoint.script = lambda body: response
    with pytest.raises(RunStopped, match=message):
        using(ask_many(100), concurrency=4)
    assert len(endpoint.requests) <= 4


def test_an_endpoint_that_only_fails_stops_the_run(using, endpoint):
    endpoint.script = lambda body: error(500, "broken")
    with pytest.raises(RunStopped, match=r"Every request to .* fails \(HTTP 500, broken\)"):
        using(ask_many(3))


def test_a_dead_endpoint_is_named(using, monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound, but not listening
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:hunter2@127.0.0.1:{ours.getsockname()[1]}/v1")
        with pytest.raises(RunStopped, match=r"Cannot connect to http://127\.0\.0\.1"):
            using(ask())


def test_the_key_is_in_no_error_and_no_cache_entry(using, endpoint, monkeypatch, tmp_path):
    endpoint.script = lambda body: f"your key is {KEY}"
    assert KEY not in using(ask()).text
    assert not any(KEY in entry.read_text() for entry in (tmp_path / "cache").rglob("*.json"))
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    with pytest.raises(RunStopped, match="refused the API key") as stopped:
        using(ask("again"))
    assert "sk-wrong" not in str(stopped.value)


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (lambda body: error(400, "maximum context length is 8 tokens"), ContextOverflow),
        (lambda body: completion(body, "fine", prompt_tokens=1026), SilentCut),
        (lambda body: Raw(200, completion(body, "ok", prompt_tokens=4096).body | OLLAMA), SilentCut),
        (lambda body: error(404, "No endpoints found that support tool use"), EndpointError),
        (lambda body: {"role": "assistant", "content": None, "refusal": "I won't"}, Refusal),
        (lambda body: completion(body, "", "content_filter"), Refusal),
        (lambda body: completion(body, "", "length"), CutOff),
        (lambda body: completion(body, "<think>Let me see", "length"), CutOff),
        (lambda body: error(400, RAN_OUT), CutOff),
        (lambda body: error(400, "input length and `max_tokens` exceed context limit"), ContextOverflow),
        (lambda body: error(413, "Request too large for m on tokens per minute (TPM)"), EndpointError),
        (lambda body: error(429, "Request too large for m on tokens per min (TPM)"), EndpointError),
        (lambda body: error(400, "odd message"), EndpointError),
    ],
)
def test_each_failure_has_its_name_and_is_not_cached(using, endpoint, script, kind):
    endpoint.script = script
    with pytest.raises(EndpointError) as failed:
        using(ask("word " * 5000))
    assert failed.type is kind
    endpoint.script = lambda body: "fine"
    assert using(ask("word " * 5000)).text == "fine"


@pytest.mark.parametrize(
    ("status", "message", "shown"),
    [
        (500, "tools param requires --jinja flag", "takes no tools"),
        (500, "Failed to parse tool call arguments as JSON: last read: 'credit balance", "rejected"),
        (500, 'Failed to parse messages: Missing tool call type: {"text":"context window"}', "rejected"),
        (500, f"While executing {'x ' * 200}\nError: Jinja Exception: roles must alternate", "alternate"),
        (501, "This server does not support that.", "rejected"),
    ],
    ids=["no-jinja", "arguments", "messages", "template", "not-supported"],
)
def test_a_request_that_llama_cpp_cannot_take_is_not_tried_again(using, endpoint, status, message, shown):
    endpoint.script = lambda body: error(status, message)
    with pytest.raises(EndpointError, match=shown) as failed:
        using(ask())
    assert (failed.type, len(endpoint.requests)) == (EndpointError, 1)


def test_a_reply_that_llama_cpp_cannot_parse_is_tried_again_whatever_it_quotes(using, endpoint):
    replies = iter([error(500, "Failed to parse input at pos 9: the context window is"), "fine"])
    endpoint.script = lambda body: next(replies)
    assert using(ask()).text == "fine"


@pytest.mark.parametrize(
    ("prompt", "written", "extra"), [(236, 20, {"timings": {}}), (90, 16, {"timings": {}}), (240, 16, {})]
)
def test_a_reply_that_a_token_limit_ended_is_no_overflow(using, endpoint, prompt, written, extra):
    usage = {"prompt_tokens": prompt, "completion_tokens": written}
    endpoint.script = lambda body: Raw(200, completion(body, "Once", "length", **usage).body | extra)
    assert using(ask()).cut_off


def test_one_request_that_always_fails_is_an_error_and_the_rest_go_on(using, endpoint, monkeypatch):
    monkeypatch.setattr(sender, "ATTEMPTS", 2)
    endpoint.script = lambda body: error(500, "no") if body["messages"][-1]["content"] == "q3" else "ok"
    assert [isinstance(reply, EndpointError) for reply in using(ask_many(5))] == [0, 0, 0, 1, 0]


def test_a_reasoning_model_is_asked_in_its_own_way(using, endpoint):
    def reasoner(body):
        if "max_tokens" in body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return (
            completion(body, "", "length") if body["max_completion_tokens"] < 500 else "<think>x</think>yes"
        )

    async def twice(model, hub):
        return [(await ask(text, temperature=0)(model, hub)).text for text in ("one", "two")]

    endpoint.script = reasoner
    assert using(twice) == ["yes", "yes"]
    assert len(endpoint.requests) == 4 + 1


def test_thinking_that_ends_in_a_400_gets_room_too(using, endpoint):
    endpoint.script = lambda body: error(400, RAN_OUT) if body["max_tokens"] < 500 else "yes"
    assert using(ask()).text == "yes"


def test_reasoning_is_turned_off_only_beside_tools_and_that_is_said(using, endpoint):
    def choosy(body):
        if "tools" in body and body.get("reasoning_effort") != "none":
            return error(400, "Function tools with reasoning_effort are not supported for m.")
        return body.get("reasoning_effort", "default")

    async def both(model, hub):
        return [
            (await ask(**fields)(model, hub)).text for fields in ({"tools": TOOLS}, {})
        ], hub.ledger.remarks

    endpoint.script = choosy
    efforts, (remark,) = using(both)
    assert efforts == ["none", "default"]
    assert "reasoning off" in remark
    assert using(both) == (efforts, {remark})  # from the cache too


def test_chinese_that_ollama_cut_by_half_is_an_overflow(using, endpoint):
    text = "今天我们讨论数据库迁移的计划，以及端口的配置。" * 500

    def reading(share):
        return lambda body: Raw(
            200, completion(body, "ok", prompt_tokens=int(count_text(text) * share)).body | OLLAMA
        )

    endpoint.script = reading(0.5)
    with pytest.raises(SilentCut):
        using(ask(text))
    endpoint.script = reading(0.75)  # a tokenizer that was made for Chinese
    assert using(ask(text)).text == "ok"


def marked(body, marker):
    return [index for index, message in enumerate(body["messages"]) if marker in str(message)]


@pytest.mark.parametrize(
    ("model", "places"), [("gpt-5.6-luna", [0]), ("openai/gpt-6", [0]), ("gpt-5.5", []), ("gpt-4.1", [])]
)
def test_newer_gpt_models_get_a_breakpoint_before_the_question(using, endpoint, model, places):
    using(ask_many(2, [*LONG, NOTED]), model=model)
    assert [marked(body, "prompt_cache_breakpoint") for body in endpoint.requests] == [places] * 2


def test_a_reader_with_tools_has_its_context_marked_apart_from_its_question(using, endpoint):
    turns = [*LONG, NOTED, *said("q")]
    using(lambda model, hub: model.chat(turns, max_tokens=9, tools=TOOLS), model="gpt-5.6")
    assert marked(endpoint.requests[0], "prompt_cache_breakpoint") == [0, 2]


@pytest.mark.parametrize(
    ("name", "marker", "places"),
    [
        ("gpt-5.6", "prompt_cache_breakpoint", [[0, 1], [1, 3]]),
        ("anthropic/claude-sonnet-4.5", "cache_control", [[0, 1], [2, 3]]),
    ],
)
def test_an_outside_agent_without_tools_has_each_step_marked(
    using, endpoint, monkeypatch, name, marker, places
):
    monkeypatch.setattr(transport, "_OPENROUTER_HOST", "127.0.0.1")
    first = [LONG[0] | {"role": "system"}, *said("task")]

    async def steps(model, hub):
        for messages in (first, [*first, NOTED, *said("output")]):
            await ChatRequest.of(messages, 9).send_to(model, repeat=0)

    using(steps, model=name)
    assert [marked(body, marker) for body in endpoint.requests] == places
    assert not any(transport.CONTINUED in body for body in endpoint.requests)


def test_a_request_that_nothing_follows_pays_for_no_cache_write(using, endpoint):
    using(lambda model, hub: model.chat([*LONG, NOTED, *said("Summarise.")], max_tokens=9), model="gpt-5.6")
    assert marked(endpoint.requests[0], "prompt_cache_breakpoint") == []


def test_an_endpoint_that_refuses_breakpoints_gets_no_more(using, endpoint):
    refusal = error(400, "prompt_cache_breakpoint is not supported on this model")
    endpoint.script = lambda body: refusal if marked(body, "prompt_cache_breakpoint") else "ok"
    assert [reply.text for reply in using(ask_many(3, LONG), model="gpt-5.6")] == ["ok"] * 3
    assert len(endpoint.requests) == 1 + 3


def test_openrouter_gets_a_marker_and_may_not_cut_the_prompt(using, endpoint, monkeypatch):
    monkeypatch.setattr(transport, "_OPENROUTER_HOST", "127.0.0.1")
    using(ask_many(2, [*LONG, NOTED]), model="anthropic/claude-sonnet-4.5")
    assert [marked(body, "cache_control") for body in endpoint.requests] == [[1], [1]]
    assert endpoint.requests[0]["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    ("host", "own_key", "taken"), [("127.0.0.1", False, True), ("127.0.0.1", True, False), ("", False, False)]
)
def test_openrouters_own_bill_is_the_cost(using, endpoint, monkeypatch, host, own_key, taken):
    monkeypatch.setattr(transport, "_OPENROUTER_HOST", host)
    endpoint.script = lambda body: completion(body, "ok", cost=0.25, is_byok=own_key)
    assert (using(ask(), model="gpt-4o-mini").usage.cost == 0.25) is taken


def test_a_dry_run_pays_for_writing_the_cache(using):
    first, second = (reply.usage for reply in using(ask_many(2, LONG), model="gpt-5.6", dry_run=True))
    listing = find_listing("gpt-5.6", "")
    assert first.cost == listing.cost(first, cache_writes=first.prompt) > listing.cost(first)
    assert second.cost == listing.cost(second)


def test_the_room_to_think_shrinks_to_fit_a_small_window(using, endpoint):
    def small_window(body):
        if body["max_tokens"] > 4000:
            return error(400, "This model's maximum context length is 4096 tokens.")
        return completion(body, "", "length") if body["max_tokens"] < 500 else "yes"

    endpoint.script = small_window
    assert using(ask()).text == "yes"


def test_thinking_is_no_part_of_the_text_and_is_paid_for(using, endpoint):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 512}
    endpoint.script = lambda body: completion(body, "Is it no? No.</think>\nyes", **usage)
    reply = using(ask())
    assert (reply.text, reply.usage.completion) == ("yes", 502)


def test_a_gateway_that_wants_tools_beside_old_calls_gets_stubs(using, endpoint):
    call = {"id": "1", "type": "function", "function": {"name": "grep", "arguments": "{}"}}
    history = [
        *said("go"),
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1"},
    ]
    endpoint.script = lambda body: (
        body["tools"][0]["function"]["name"] if "tools" in body else error(400, "toolConfig must be defined")
    )
    assert using(lambda model, hub: model.chat(history, max_tokens=9)).text == "grep"


def test_the_summariser_can_be_elsewhere_and_never_gets_the_readers_key(using, endpoint, monkeypatch):
    with Endpoint(lambda body: body["model"], key="none") as elsewhere:
        monkeypatch.setenv("HARNESSBENCH_SUMMARISER_BASE_URL", elsewhere.url)
        assert using(ask(), role="summariser", summariser="small").text == "small"
    assert not endpoint.requests


@pytest.mark.parametrize("cap", [{"max_tokens": 600}, {"max_cost": 0.0002, "model": "gpt-4o-mini"}])
def test_a_cap_is_never_passed(using, endpoint, cap):
    async def spend(model, hub):
        with pytest.raises(CapReached):
            await ask_many(200)(model, hub)
        return hub.ledger.spent

    spent = using(spend, **cap)
    assert spent.calls == len(endpoint.requests)
    used = spent.tokens / 600 if "max_tokens" in cap else spent.cost / 0.0002
    assert 0.8 < used <= 1


def test_a_cost_cap_needs_a_price(using):
    with pytest.raises(SetupError, match="no price is known for scripted"):
        using(ask(), max_cost=1)


def test_cached_input_is_priced_lower(using, endpoint):
    def cost(cached):
        usage = {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": cached}}
        endpoint.script = lambda body: completion(body, "ok", **usage)
        return using(ask(str(cached)), model="gpt-4o-mini").usage.cost

    assert 0 < cost(800) < cost(0)
