"""Exams are planted in a second process."""

import asyncio
import json
import shutil
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest

import harnessbench
from harnessbench.compaction.background_planting import PlantingProcess
from harnessbench.compaction.exam.planting import Planter
from harnessbench.compaction.generate import generate
from harnessbench.core.data import data_path
from harnessbench.core.errors import SetupError
from harnessbench.llm.errors import RunStopped
from harnessbench.llm.hub import HubSettings
from harnessbench.run.bench import Bench
from harnessbench.run.desk import Desk

CODING = generate("coding", 3000, 0)


@pytest.fixture
def planting(pytestconfig):
    """`planting(work)` gives `work` a way to plant, the run's desk and the process. None is left behind."""

    async def run(work):
        desk, before = Desk(HubSettings()), set(psutil.Process().children())
        async with aclosing(PlantingProcess(Bench(pytestconfig, desk))) as process:
            (child,) = set(psutil.Process().children()) - before

            def plant(messages=CODING, questions=20, repeat=0):
                return process.plant(messages, seed=3, case="case", questions=questions, repeat=repeat)

            result = await work(plant, desk, child)
        assert not child.is_running()
        return result

    return lambda work: asyncio.run(run(work))


def test_the_exams_are_those_of_a_planter_whatever_the_order(planting):
    halved = [{"role": "user", "content": "Half a pair: \ud83d"}]
    transcripts = [CODING, generate("chinese", 2000, 0), halved]
    orders = [(messages, repeat) for repeat in (1, 0) for messages in transcripts]

    exams = planting(lambda plant, *_: asyncio.gather(*(plant(m, repeat=repeat) for m, repeat in orders)))

    assert exams == [Planter(m, seed=3, case="case").plant(20, repeat) for m, repeat in orders]
    untouched = [
        (ours, given) for ours, given in zip(exams[0].messages, CODING, strict=True) if ours == given
    ]
    assert untouched
    assert all(ours is given for ours, given in untouched)


def test_an_error_comes_back_as_itself_and_the_process_goes_on(planting):
    async def work(plant, *_):
        with pytest.raises(SetupError, match="1 to 300 questions"):
            await plant(questions=301)
        return await plant()

    assert len(planting(work).questions) == 20


def test_a_killed_process_is_named(planting):
    async def work(plant, desk, child):
        await plant()
        child.kill()
        await plant()

    with pytest.raises(SetupError, match="plants the facts was ended by signal 9"):
        planting(work)


def test_a_stopped_run_plants_no_more(planting):
    async def work(plant, desk, child):
        orders = [asyncio.ensure_future(plant(repeat=repeat)) for repeat in range(50)]
        await orders[0]
        await desk.stop("Wrong key.")
        return await asyncio.gather(*orders, return_exceptions=True)

    assert sum(isinstance(exam, RunStopped) for exam in planting(work)) >= 45


def test_a_file_of_the_users_shadows_no_module(planting, tmp_path, monkeypatch):
    (tmp_path / "tomllib.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert planting(lambda plant, *_: plant()).questions


def test_the_copy_of_the_package_that_runs_is_the_one_that_plants(evals, pytester):
    package = shutil.copytree(Path(harnessbench.__file__).parent, pytester.path / "src" / "harnessbench")
    (pytester.path / "fixtures").symlink_to(data_path("fixtures"))
    program = package / "compaction" / "plant_on_order.py"
    program.write_text(program.read_text() + 'def serve(_): raise SystemExit("This is the copy.")')
    ran = evals("compaction", "-opythonpath=src", "--eval-no-model", "--eval-transcript-tokens=2000")
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert "plants the facts exited with status 1: This is the copy." in ran.output


def test_the_planned_total_counts_carry_on_tasks_a_question_file_and_the_oracle(evals, endpoint, pytester):
    pytester.makeconftest(
        """
        from harnessbench.run.desk import Desk
        close = Desk.close
        async def told(desk):
            print(f"planned {desk.total}, done {desk.done}.")
            await close(desk)
        Desk.close = told
        """
    )
    messages = [*CODING, {"role": "assistant", "content": "The staging port is 48213."}]
    pytester.makefile(".json", log=json.dumps({"messages": messages}))
    pytester.makefile(".jsonl", asked=json.dumps({"question": "Which staging port?", "answer": "48213"}))
    ran = evals(
        *("compaction", "--eval-model=scripted", "--eval-transcript=log.json", "--eval-arm=truncate"),
        *("--eval-budget=50%", "--eval-repeats=3", "--eval-questions=10", "--eval-found-questions=0"),
        *("--eval-question-file=asked.jsonl", "--eval-arm=oracle"),
    )
    assert len(ran.trials) == 4 * (3 * 11 + 2 * 2)
    assert f"planned {len(ran.trials)}, done {len(ran.trials)}." in ran.output
