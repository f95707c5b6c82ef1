"""Whole runs, as a user starts them. The endpoint is scripted: its scores are no model's."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.browsing import REAL, catalogue, chromium, needs_real_content

from harnessbench.browser_use.chromium import SETTING
from harnessbench.browser_use.sites.gateway import serve
from harnessbench.browser_use.sites.replica import Replica
from harnessbench.core.calls import make_call

PRICE = f"£{catalogue(0).books[0].price:.2f}"
MODEL = "--eval-model=scripted"


@pytest.fixture(autouse=True)
def _has_chromium():
    chromium()


def calling(name, **arguments):
    return {"role": "assistant", "content": None, "tool_calls": [make_call("call_1", name, arguments)]}


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]


def reads_the_price(body):
    last = body["messages"][-1]
    if not offered(body):
        return "I cannot browse."
    if last["role"] == "tool":
        return f"Answer: {re.search(r'£[0-9.]+', last['content'])[0]}"
    url = re.search(r"http\S+html", last["content"])[0]
    if "browser_exec" in offered(body):
        return calling("browser_exec", code=f"goto({url!r})\nget_text()")
    return calling(offered(body)[0], url=url)


def documented(language):
    page = (Path(__file__).parents[2] / "docs" / "browser-use.md").read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1]


def outcomes(ran):
    return {
        (trial["case"], trial["arm"]): trial["outcome"] for trial in ran.trials if trial["item"] == "task"
    }


def started_under(folder):
    """Chromium and its helpers name their profile, which is under TMPDIR."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if f"{folder}/harnessbench-" in " ".join(process.cmdline()):
                found.append(process)
    return found


@pytest.fixture
def scratch(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def test_every_script_passes_on_another_seed(evals):
    ran = evals("browser_use", "--eval-no-model", "--eval-seed=5")
    assert ran.status == 0, ran.output
    assert len(ran.trials) >= 40
    assert [(t["case"], t["arm"], t["answer"], t["cause"]) for t in ran.trials if not t["evidence"]] == []
    assert all(trial["details"]["screenshot"] for trial in ran.trials)
    assert "scripted" in ran.output


@needs_real_content
def test_scripts_find_the_known_answers_in_the_real_content(evals):
    tasks = "--eval-browser-tasks=filter-across-pages,five-star-mean"
    ran = evals("browser_use", "--eval-no-model", f"--eval-browser-sites={REAL}", tasks)
    assert sorted(trial["answer"] for trial in ran.trials) == ["19", "19", "£32.27", "£32.27"]


def test_arms_differ_only_in_tools_or_prompt_and_a_rerun_is_free(evals, endpoint, pytester):
    pytester.makepyfile(own=documented("python"))
    (pytester.path / "skill.md").write_text("Prices are in pounds.")
    arms = ["tools", "exec", "exec-bare", "own=own.py:reader", "v2=exec,skill=skill.md"]
    options = [MODEL, "--eval-browser-tasks=product-price", *(f"--eval-arm={arm}" for arm in arms)]
    endpoint.script = reads_the_price
    ran = evals("browser_use", *options)
    assert ran.status == 0, ran.output
    assert {arm: outcome for (_, arm), outcome in outcomes(ran).items()} == {
        **dict.fromkeys(["tools", "exec", "exec-bare", "own", "v2"], "correct"),
        "no-tools": "abstained",
    }
    plain, skilled = sorted({body["messages"][0]["content"] for body in endpoint.requests})
    assert skilled == f"{plain}\n\nPrices are in pounds."
    assert len({body["messages"][1]["content"] for body in endpoint.requests}) == 1
    asked = len(endpoint.requests)
    assert outcomes(evals("browser_use", *options)) == outcomes(ran)
    assert len(endpoint.requests) == asked


def test_a_task_of_ones_own_takes_the_place_of_the_built_in_ones(evals, endpoint, pytester):
    pytester.makefile(".toml", mine=documented("toml"))
    endpoint.script = lambda body: f"£{max(book.price for book in catalogue(0).category('Poetry')):.2f}"
    ran = evals("browser_use", MODEL, "--eval-browser-task-file=mine.toml", "--eval-arm=no-tools")
    assert outcomes(ran) == {("dearest-poetry", "no-tools"): "correct"}


def test_a_right_answer_without_the_login_is_wrong(evals, endpoint):
    endpoint.script = lambda body: f"Answer: 10 quotes, {catalogue(0).quotes[9].author}"
    ran = evals("browser_use", MODEL, "--eval-browser-tasks=login", "--eval-arm=exec-bare")
    assert set(outcomes(ran).values()) == {"wrong"}
    assert all("POST" in trial["cause"] for trial in ran.trials)


def test_a_loop_or_a_crash_costs_one_trial_and_leaves_nothing(evals, endpoint, scratch):
    def script(body):
        prompt = body["messages"][1]["content"]
        if offered(body) and "UPC" in prompt:
            return calling("browser_exec", code="js('while (true) {}')")
        if offered(body) and "copies" in prompt:
            return calling("browser_exec", code="while True: pass")
        return reads_the_price(body)

    endpoint.script = script
    tasks = "--eval-browser-tasks=product-price,product-upc,product-stock"
    ran = evals("browser_use", MODEL, "--eval-arm=exec-bare", "--eval-browser-timeout=8", tasks)
    assert [outcomes(ran)[f"product-{what}", "exec-bare"] for what in ("price", "upc", "stock")] == [
        "correct",
        "defect",
        "defect",
    ]

    killed = []

    def kill_the_first_browser(body):
        if offered(body) and not killed:
            killed.extend(
                process for process in started_under(scratch) if "--type=" not in str(process.cmdline())
            )
            for process in killed:
                process.kill()
        return reads_the_price(body)

    endpoint.script = kill_the_first_browser
    ran = evals(
        "browser_use",
        MODEL,
        "--eval-arm=exec-bare",
        "--eval-repeats=2",
        "--eval-browser-tasks=product-price",
        "--eval-seed=1",
    )
    first, second = (trial for trial in ran.trials if trial["arm"] == "exec-bare")
    assert (first["outcome"], first["cause"], second["outcome"]) == (
        "error",
        "The browser crashed.",
        "correct",
    )
    assert psutil.wait_procs(started_under(scratch), timeout=10)[1] == []
    assert list(scratch.glob("harnessbench-*")) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_run_that_is_ended(evals, endpoint, scratch, ending):
    endpoint.script = lambda body: calling("browser_console", expression="while (true) {}")
    options = [
        MODEL,
        "--eval-browser-tasks=product-price",
        "--eval-arm=tools",
        "--eval-cache=cache",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", "evals/browser_use", *options], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None and not any(map(offered, endpoint.requests)):
            time.sleep(0.1)
        time.sleep(1)
        children = [*psutil.Process(run.pid).children(recursive=True), *started_under(scratch)]
        assert started_under(scratch)
        run.send_signal(ending)
    left = psutil.wait_procs(children, timeout=5)[1]
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []


DRIVER = '''
import sys
from playwright.async_api import async_playwright

async def read(url: str) -> str:
    """The text of a page."""
    async with async_playwright() as playwright:
        page = (await playwright.chromium.connect_over_cdp(sys.argv[1])).contexts[0].pages[0]
        await page.goto(url)
        return await page.inner_text("body")
'''


def test_an_mcp_server_and_a_whole_agent_get_the_trials_browser(evals, endpoint, pytester):
    pytester.makepyfile(
        driver=DRIVER,
        server="""
        from mcp.server.mcpserver import MCPServer
        from driver import read
        server = MCPServer("reader")
        server.tool()(read)
        server.run()
        """,
        agent="""
        import asyncio, json, os, re, sys, urllib.request
        from driver import read
        assert sys.argv[1] == os.environ["HARNESSBENCH_BROWSER_CDP"]
        prompt = sys.stdin.read()
        seen = asyncio.run(read(re.search(r"http\\S+html", prompt)[0]))
        body = {"model": "any", "messages": [{"role": "user", "content": prompt + seen}]}
        headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
        """,
    )
    endpoint.script = lambda body: (
        PRICE if PRICE in json.dumps(body, ensure_ascii=False) else reads_the_price(body)
    )
    arms = [
        f"--eval-arm={kind}={kind}:{sys.executable} {file} {{cdp}}"
        for kind, file in [("mcp", "server.py"), ("agent", "agent.py")]
    ]
    ran = evals("browser_use", MODEL, "--eval-browser-tasks=product-price", *arms)
    trials = [trial for trial in ran.trials if trial["arm"] != "no-tools"]
    assert [(trial["outcome"], trial["cause"]) for trial in trials] == [("correct", "")] * 2, ran.output
    assert all(trial["details"]["screenshot"] for trial in trials)


def test_the_live_option_with_the_replica_standing_in(evals, pytester):
    pytester.makeconftest("from harnessbench.browser_use.sites import live\nlive.PAUSE_SECONDS = 0")
    with serve(Replica(catalogue(7))) as stand_in:
        live = ["--eval-browser-sites=live", f"--eval-browser-live-proxy={stand_in.url}"]
        ran = evals("browser_use", "--eval-no-model", *live, "--eval-browser-tasks=login,product-upc")
    assert [trial["evidence"] for trial in ran.trials] == [True] * 4, ran.output
    assert catalogue(7).books[0].upc in [trial["gold"] for trial in ran.trials]


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--eval-arm=mcp:npx some-server", "put {cdp} in its command"),
        ("--eval-arm=exek", "Built in: tools, exec, exec-bare, no-tools"),
        ("--eval-browser-sites=nowhere", "Cannot read the catalogue"),
    ],
)
def test_bad_settings_stop_the_run_with_one_message(evals, option, said):
    ran = evals("browser_use", "--eval-no-model", option)
    assert ran.status != 0
    assert said in ran.output
    assert "Traceback" not in ran.output


def test_without_a_browser_set_up_warns_and_only_this_benchmark_fails(evals, monkeypatch):
    monkeypatch.setenv(SETTING, os.devnull)
    set_up = subprocess.run(
        [sys.executable, "-m", "harnessbench.browser_use.chromium"], capture_output=True, text=True
    )
    assert (set_up.returncode, set_up.stderr[:8]) == (0, "warning:")
    ran = evals("browser_use", "--eval-no-model")
    ran.result.assert_outcomes(failed=1)
    assert "which is not a program" in ran.output
    assert "arm" not in ran.result.outlines


@pytest.mark.skipif(not shutil.which("playwright-mcp"), reason="@playwright/mcp is not on PATH")
def test_playwright_mcp_logs_in_afresh_in_each_trial(evals, endpoint):
    def script(body):
        seen = [message["content"] for message in body["messages"] if message["role"] == "tool"]
        if not offered(body):
            return "I cannot browse."
        if len(seen) == 5:
            authors = re.findall(r"text: by (.+)", seen[-1])
            return f"Answer: {len(authors)} quotes, {authors[-1]}"
        if len(seen) == 2 and "Logout" in seen[1]:
            return "An earlier trial has logged in."
        return {
            0: calling("browser_navigate", url="http://quotes.toscrape.com/"),
            2: calling("browser_navigate", url="https://quotes.toscrape.com/login"),
            3: calling("browser_type", target="#username", text="reader", submit=True),
        }.get(len(seen), calling("browser_snapshot"))

    endpoint.script = script
    arm = "--eval-arm=playwright=mcp:playwright-mcp --cdp-endpoint {cdp}"
    ran = evals("browser_use", MODEL, "--eval-browser-tasks=login", "--eval-repeats=2", arm)
    assert [trial["outcome"] for trial in ran.trials if trial["arm"] == "playwright"] == ["correct"] * 2, (
        ran.output
    )
