"""Options, stops, kills and remote workers."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import execnet
import psutil
import pytest
from support.endpoint import KEY

from harnessbench.core.hashing import digest
from harnessbench.core.store import load_run

SMALL = ["--eval-recipe=coding", "--eval-transcript-tokens=3000", "--eval-repeats=2", "--eval-carry-on=0"]
RUN = [*SMALL, "--eval-model=scripted", "--eval-arm=truncate", "--eval-arm=mask", "--eval-budget=50%"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(alive, processes))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--eval-arm=trunkate", "-n2"], "Unknown arm 'trunkate'"),
        (["--eval-arm=trunkate", "-k", "mask"], "Unknown arm 'trunkate'"),
        (["--eval-arm=absent.py:compact"], "Cannot load absent.py"),
        (["--eval-transcript=absent.json"], "There is no file or folder"),
        (["--eval-transcript=broken.json", "-n2"], "broken.json"),
        (["--eval-budget=lots"], "--eval-budget: expected a number of tokens"),
        (["--eval-concurrency=0"], "--eval-concurrency: expected a whole number"),
        (["--eval-model=local:nothing"], "Unknown model 'local:nothing'"),
        (["--eval-model="], "--eval-model: expected a model's name"),
        (["--eval-out=broken.json/run"], "Cannot write the run"),
    ],
)
def test_bad_input_stops_the_run_with_one_message(evals, endpoint, pytester, options, message):
    (pytester.path / "broken.json").write_text('{"messages": [{"role": "user",, }]}')
    ran = evals("compaction", *RUN, *options)
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert ran.output.count(message) == 1
    assert "Traceback" not in ran.output
    assert not endpoint.requests


def test_a_wrong_key_is_said_once_and_not_shown(evals, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-0123456789")
    ran = evals("compaction", *RUN, "-n2")
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert ran.output.count("refused the API key") == 1
    assert "sk-wrong" not in ran.output


def test_a_run_that_the_cache_answers_needs_no_key_and_no_connection(evals, endpoint, monkeypatch):
    first = evals("compaction", *RUN)
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    again = evals("compaction", *RUN)
    assert (again.status, again.trials) == (0, first.trials)


@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_FILE", "missing.pem"), ("ALL_PROXY", "gopher://me:hunter2@127.0.0.1:1")]
)
def test_a_broken_network_setting_is_named_once(evals, endpoint, monkeypatch, name, value):
    for ours in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(ours)
    monkeypatch.setenv(name, value)
    ran = evals("compaction", *RUN)
    assert (ran.status, ran.output.count(name)) == (pytest.ExitCode.USAGE_ERROR, 1)
    assert "hunter2" not in ran.output


def test_the_key_is_written_nowhere_even_if_a_transcript_holds_it(evals, endpoint, pytester, monkeypatch):
    endpoint.key = "plain0words0with0no0known0shape"
    monkeypatch.setenv("OPENAI_API_KEY", endpoint.key)
    turns = [
        ("user", "Look around."),
        ("assistant", f"I saw {endpoint.key} and {KEY} there. " * 5),
        ("user", "Go on."),
    ]
    (pytester.path / "log.json").write_text(json.dumps([{"role": r, "content": c} for r, c in turns]))
    ran = evals("compaction", *RUN, "--eval-transcript=log.json", "--eval-private-view")
    written = [path.read_text() for top in (ran.folder, pytester.path / "cache") for path in top.rglob("*.*")]
    assert len(written) > 10
    assert not any(endpoint.key in text for text in [*written, json.dumps(endpoint.requests)])


def test_a_commands_variables_stay_off_the_scorecard_and_its_crash_is_named(evals, pytester):
    (pytester.mkdir("my bin") / "x.py").write_text("import sys\nsys.exit('no such table')")
    arm = f"--eval-arm=cmd:env A=plainword B='two words' {sys.executable} 'my bin/x.py'"
    ran = evals("compaction", *SMALL, "--eval-recipe=support", "--eval-no-model", arm)
    assert "cmd:x.py" in ran.output
    assert "no such table" in ran.output
    assert not any(
        secret in path.read_text() for secret in ("plainword", "two words") for path in ran.folder.iterdir()
    )


def test_k_keeps_the_controls_of_the_chosen_cases(evals):
    ran = evals(
        "compaction", *SMALL, "--eval-recipe=support", "--eval-no-model", "-k", "mask-25pct and support"
    )
    assert {(trial["arm"], trial["case"]) for trial in ran.trials} == {
        (arm, "support") for arm in ("mask", "full", "empty")
    }
    assert not load_run(ran.folder).info.partial


@pytest.mark.parametrize("table", ["tool.pytest.ini_options", "tool.pytest"])
def test_options_stand_in_pyproject_and_the_command_line_wins(evals, pytester, table):
    pytester.makepyprojecttoml(
        f"""
        [{table}]
        eval_no_model = true
        eval_arm = ["mask"]
        eval_budget = ["1500", "60%"]
        eval_questions = 5
        eval_repeats = 7
        """
    )
    ran = evals("compaction", *SMALL)
    assert {(row["arm"], row["budget"]) for row in ran.summary["arms"]} == {
        ("mask", 1500), ("mask", "60%"), ("full", None), ("empty", None),
    }  # fmt: skip
    assert len(ran.trials) == 4 * 5 * 2


@pytest.mark.parametrize(
    ("setting", "option"),
    [('eval_tolerance = "5%"', "--eval-tolerance"), ("eval_budget = [900]", "--eval-budget")],
)
def test_a_wrong_type_in_pyproject_is_named_also_with_workers(evals, pytester, setting, option):
    pytester.makepyprojecttoml(f"[tool.pytest]\n{setting}")
    ran = evals("compaction", *SMALL, "--eval-no-model", "-n1")
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert ran.output.count(f"{option}: ") == 1


def test_a_model_on_the_command_line_overrules_no_model_in_pyproject(evals, endpoint, pytester):
    pytester.makepyprojecttoml("[tool.pytest.ini_options]\neval_no_model = true")
    assert evals("compaction", *RUN).row("full")["score"] == 0


def test_two_tests_cannot_measure_one_cell_in_two_ways(evals, pytester):
    test = "@pytest.mark.compaction(replay={0})\ndef test_{0}(compaction_cell): compaction_cell.measure()\n"
    (pytester.path / "evals/compaction/test_recall.py").write_text(
        "import pytest\n" + test.format(1000) + test.format(9000)
    )
    ran = evals("compaction", *SMALL, "--eval-no-model")
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert "Two tests measure the cell" in ran.output


def test_an_arm_in_pyproject_is_found_from_any_folder(evals, pytester, monkeypatch):
    pytester.makepyprojecttoml('[tool.pytest.ini_options]\neval_arm = ["ours=mine.py:keep"]')
    pytester.makepyfile(mine="def keep(messages, budget, llm): return messages")
    monkeypatch.chdir("evals")
    pytester.runpytest_subprocess("compaction", *SMALL, "--eval-no-model").assert_outcomes(passed=5)


def test_a_marker_gives_the_defaults(evals, pytester):
    (pytester.path / "evals/compaction/test_recall.py").write_text(
        "import pytest\n"
        "@pytest.mark.compaction(arms=['mask'], budgets=[1500])\n"
        "def test_mine(compaction_cell): assert compaction_cell.measure()[0].trials"
    )
    evals("compaction", *SMALL, "--eval-no-model", "--strict-markers").result.assert_outcomes(passed=3)


@pytest.mark.parametrize(
    ("victim", "how", "workers"),
    [
        ("group", signal.SIGINT, 0),
        ("group", signal.SIGINT, 2),
        ("controller", signal.SIGKILL, 0),
        ("controller", signal.SIGKILL, 2),
        ("worker", signal.SIGKILL, 2),
    ],
)
def test_after_a_kill_the_next_run_pays_only_for_what_was_in_flight(
    evals, endpoint, pytester, victim, how, workers
):
    killed = threading.Event()
    endpoint.script = lambda body: "unknown" if len(endpoint.requests) <= 30 or killed.wait(120) else ""
    options = [*RUN, "--eval-concurrency=4", "--eval-cache=cache", "--eval-out=first", f"-n{workers}"]
    run = subprocess.Popen(
        [sys.executable, "-m", "pytest", "evals/compaction", *options],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job inherits it ignored
    )
    try:
        wait_until(lambda: len(endpoint.requests) == 34)
        family = psutil.Process(run.pid).children(recursive=True)
        os.kill({"group": -run.pid, "controller": run.pid}.get(victim) or family[0].pid, how)
        killed.set()
        assert run.wait(120) != 0
    finally:
        killed.set()
        run.kill()
    wait_until(lambda: not running(family))
    if victim == "worker":
        assert load_run(pytester.path / "first").info.partial == "1 of 4 cells were not measured."

    assert evals("compaction", *RUN).status == 0
    bodies = [digest(body) for body in endpoint.requests]
    cached = list((pytester.path / "cache").rglob("*.json"))
    assert len(bodies) - len(cached) <= 4


def test_ctrl_c_keeps_the_cells_that_were_measured_out_of_turn(evals, pytester):
    pytester.makepyfile(
        impatient="""
        import os, signal, time
        def compact(messages, budget, llm):
            time.sleep(5)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(60)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        """
    )
    arms = ["--eval-arm=impatient.py:compact", "--eval-arm=mask", "--eval-budget=50%"]
    ran = evals("compaction", *SMALL, *arms, "--eval-no-model", "--eval-repeats=1")
    assert ran.status == pytest.ExitCode.INTERRUPTED
    assert {trial["arm"] for trial in ran.trials} == {"full", "empty", "mask"}
    assert load_run(ran.folder).info.partial == "1 of 4 cells were not measured."


def test_socket_workers_need_no_shared_disk_and_no_key(evals, endpoint, pytester, tmp_path):
    endpoint.script = lambda body: digest(body["messages"])
    local = evals("compaction", *RUN)
    servers, specs = [], []
    try:
        for name in ("a", "b"):
            shutil.copytree(pytester.path / "evals", tmp_path / name / "evals")
            with socket.socket() as free:
                free.bind(("127.0.0.1", 0))
                address = f"127.0.0.1:{free.getsockname()[1]}"
            script = Path(execnet.__file__).parent / "script" / "socketserver.py"
            own = {key: value for key, value in os.environ.items() if not key.startswith("OPENAI_")}
            own["XDG_CACHE_HOME"] = str(tmp_path / name / "cache")
            command = [sys.executable, "-u", script, address]
            servers.append(subprocess.Popen(command, cwd=tmp_path / name, env=own, stdout=subprocess.PIPE))
            servers[-1].stdout.readline()  # it is listening
            specs.append(f"--tx=socket={address}//chdir={tmp_path / name}")
        places = ["-o", "testpaths=evals/compaction", "--eval-cache=second-cache", "--eval-out=remote"]
        remote = pytester.runpytest_subprocess(*RUN, "--dist=load", *specs, *places, timeout=300)
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    remote.assert_outcomes(passed=4)
    assert (pytester.path / "remote/trials.jsonl").read_text() == (local.folder / "trials.jsonl").read_text()
