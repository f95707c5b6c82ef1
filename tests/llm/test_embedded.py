"""The real embedded server: GGUF files from disk and from a hub, and its end."""

import asyncio
import platform
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from harnessbench.core.calls import image_part
from harnessbench.llm.embedded.catalogue import DEFAULT_READER, find_local
from harnessbench.llm.embedded.weights import gguf_path
from harnessbench.llm.errors import ContextOverflow, EndpointError, RunStopped
from harnessbench.llm.hub import Hub, HubSettings
from harnessbench.llm.model import Model

CAPITAL = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(scope="module")
def gguf():
    return gguf_path(find_local(DEFAULT_READER))


def using(spec, cache, work=lambda model: model.chat(CAPITAL, max_tokens=12), window=None):
    async def main():
        hub = Hub(HubSettings(model=spec, cache=cache, window=window))
        try:
            return await work(await Model.open(hub, "reader"))
        finally:
            await hub.close()

    return asyncio.run(main())


def test_a_gguf_on_disk_answers_and_never_cuts_a_long_prompt(gguf, tmp_path):
    digits = [{"role": "user", "content": "123456 " * 1500}]  # within the window by our ruler, not by its own

    async def work(model):
        assert not await model.fits(digits, max_tokens=12)
        with pytest.raises(ContextOverflow):
            await model.chat(digits, max_tokens=12)
        return await model.chat(CAPITAL, max_tokens=12)

    assert "Paris" in using(f"local:{gguf}", tmp_path, work).text


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="other kernels, not measured")
def test_replies_do_not_depend_on_chance_or_on_what_was_asked_before(tmp_path):
    notes = " ".join(f"Server {n} listens on port {8000 + 37 * n}." for n in range(5))

    def asking(text):
        return [{"role": "user", "content": f"{notes} {text}"}]

    async def exam(model):
        # So hot that the least difference in rounding changes a word.
        endings = [asking("Write a poem."), asking("Write a story.")]
        return await model.chat_each([], endings, max_tokens=24, temperature=5)

    async def exam_on_a_warm_cache(model):
        await model.chat(asking("Why?"), max_tokens=1)
        return await exam(model)

    cold = using(DEFAULT_READER, tmp_path / "cold", exam)
    warm = using(DEFAULT_READER, tmp_path / "warm", exam_on_a_warm_cache)
    assert [reply.text for reply in cold] == [reply.text for reply in warm]
    assert cold[0].usage.cached == 0
    assert all(reply.usage.cached > 0.8 * reply.usage.prompt for reply in (cold[1], *warm))


def test_repeats_of_a_sampled_request_are_different_draws(tmp_path):
    async def work(model):
        return {(await model.chat(CAPITAL, max_tokens=8, temperature=5, repeat=n)).text for n in range(3)}

    assert len(using(DEFAULT_READER, tmp_path, work)) == 3


def test_a_reply_that_fills_the_window_is_an_overflow_and_an_image_is_rejected(tmp_path):
    story = [{"role": "user", "content": "word " * 205 + "Write a long story."}]
    picture = [{"role": "user", "content": [image_part("data:image/png;base64,AAAA")]}]

    async def work(model):
        assert (await model.chat(story, max_tokens=4)).cut_off
        with pytest.raises(ContextOverflow, match="the reply ran past"):
            await model.chat(story, max_tokens=100)
        with pytest.raises(EndpointError, match=r"request rejected: .*image input"):
            await model.chat(picture, max_tokens=4)

    using(DEFAULT_READER, tmp_path, work, window=256)


def test_a_gguf_on_a_hub_is_downloaded(gguf, tmp_path, monkeypatch):
    class OneFile(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = self.path == "/some/repo/resolve/main/small.gguf"
            self.send_response(200 if found else 404)
            for name, value in {
                "X-Repo-Commit": "0" * 40,
                "ETag": '"1"',
                "Content-Length": gguf.stat().st_size,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            with gguf.open("rb") as file:
                shutil.copyfileobj(file, self.wfile)

    with ThreadingHTTPServer(("127.0.0.1", 0), OneFile) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        try:
            assert "Paris" in using("local:some/repo/small.gguf", tmp_path).text
        finally:
            hub.shutdown()
            shutil.rmtree(tmp_path / "hub")


def test_a_file_that_is_no_model_stops_the_run(tmp_path):
    (tmp_path / "notes.gguf").write_text("not a model")
    with pytest.raises(RunStopped, match=r"Cannot start local:notes\.gguf"):
        using(f"local:{tmp_path / 'notes.gguf'}", tmp_path)


def test_the_server_ends_when_its_run_is_killed(gguf, tmp_path):
    script = f"""
import asyncio, pathlib
from harnessbench.llm.hub import Hub, HubSettings
from harnessbench.llm.model import Model
async def main():
    model = await Model.open(Hub(HubSettings(cache=pathlib.Path({str(tmp_path)!r}))), "reader")
    await model.chat({CAPITAL!r}, max_tokens=1)
    print("serving", flush=True)
    await asyncio.sleep(600)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline() == b"serving\n"
            (server,) = psutil.Process(run.pid).children()
        finally:
            run.kill()
    _, alive = psutil.wait_procs([server], timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
