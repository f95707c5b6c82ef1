"""The transport to the embedded model. Its server starts with the first request that the cache misses."""

import asyncio
import dataclasses
import importlib.util
import json
import os
import sys
from typing import Any

from harnessbench.core.errors import missing_extra
from harnessbench.core.messages import Message, full_text
from harnessbench.llm.embedded.catalogue import LocalModel
from harnessbench.llm.embedded.repeatable import send_repeatably
from harnessbench.llm.errors import RunStopped
from harnessbench.llm.transport import OpenAiTransport

_SLOWEST_REPLY = 3600.0  # seconds; a full window on one busy core takes minutes


class EmbeddedTransport:
    def __init__(self, model: LocalModel, window: int, terminal: int | None) -> None:
        """`terminal` is the file descriptor on which a download shows its progress."""
        if not all(map(importlib.util.find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            raise missing_extra("The embedded model", "embedded")
        self.identity = model.identity
        self.place = "the embedded server"
        self._model = model
        self._window = window
        self._terminal = terminal
        self._process: asyncio.subprocess.Process | None = None
        self._started: asyncio.Future[OpenAiTransport] | None = None

    async def open(self) -> None:
        await self._server()

    async def send(self, body: dict[str, Any], shared: int) -> dict[str, Any]:
        server = await self._server()
        body = {"temperature": 0, **body}  # sampling only adds noise to a model this small
        if not body.get("tools"):
            return await send_repeatably(server, body)
        from harnessbench.llm.embedded.tool_calls import constrain, read_reply

        completion = await send_repeatably(server, constrain(body))
        choice = completion["choices"][0]
        choice["message"] = read_reply(body, choice["message"])
        return completion

    async def count(self, messages: list[Message]) -> int:
        """The prompt's length by the model's own template and tokenizer."""
        server = await self._server()
        turns = [{"role": message["role"], "content": full_text(message)} for message in messages]
        root = server.base_url.removesuffix("/v1")
        prompt = (await server.post(f"{root}/apply-template", {"messages": turns}))["prompt"]
        return len((await server.post(f"{root}/tokenize", {"content": prompt}))["tokens"])

    async def _server(self) -> OpenAiTransport:
        self._started = self._started or asyncio.ensure_future(self._start())
        return await asyncio.shield(self._started)

    async def _start(self) -> OpenAiTransport:
        key = os.urandom(16).hex()  # other users and web pages can reach loopback too
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "harnessbench.llm.embedded.serve"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=self._terminal,
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        assert process.stdin is not None
        assert process.stdout is not None
        settings = {"model": dataclasses.asdict(self._model), "window": self._window, "key": key}
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        answer = json.loads(await process.stdout.readline() or '{"error": "llama.cpp crashed"}')
        if "error" in answer:
            raise RunStopped(
                f"Cannot start {self._model.name}: {answer['error']}\n"
                "Use --eval-model for a hosted model, or --eval-no-model for none."
            )
        return OpenAiTransport(f"{answer['address']}/v1", key, _SLOWEST_REPLY, use_proxy=False)

    async def close(self) -> None:
        if self._started is not None and not self._started.cancel() and not self._started.exception():
            await self._started.result().close()
        if self._process is not None and self._process.returncode is None:
            self._process.kill()
            await self._process.communicate()
