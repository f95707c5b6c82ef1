"""One attempt at one request. Caching, limits and retries are the client's."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol
from urllib.parse import urlsplit

from harnessbench.core.calls import text_part
from harnessbench.core.hashing import digest
from harnessbench.core.messages import Message, latest_request
from harnessbench.llm.errors import RunStopped

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 4.0
BILLED = "billed"  # a key that we add to a completion: its cost in dollars, where the endpoint says
CONTINUED = "continued"  # a request field of ours, never sent: the next request will begin with this one

_LLAMA_CPP_WINDOW_STEP = 256  # tokens; it rounds a window up to a multiple
_OPENAI_HOST = "api.openai.com"
_OPENROUTER_HOST = "openrouter.ai"
# From GPT-5.6 on, a cached prefix must end at a breakpoint, and the automatic one comes after the question.
_NEEDS_BREAKPOINTS = re.compile(r"\bgpt-(5\.([6-9]|\d\d)|[6-9])")


@dataclass
class Failure(Exception):
    """A failed attempt. `text` holds no key."""

    status: int | None  # None where no response came
    text: str
    retry_after: float | None = None
    unreachable: bool = False  # no connection was made


class Transport(Protocol):
    identity: str  # with the request, this determines the reply
    place: str  # for messages; holds no credentials

    async def open(self) -> None:
        """Do what only the first request needs, so that it is no part of that request's time."""

    async def send(self, body: dict[str, Any], shared: int) -> dict[str, Any]:
        """An OpenAI chat completion for an OpenAI chat request, or a `Failure`.

        The first `shared` messages will be sent again, so the provider should cache them.
        """

    async def close(self) -> None: ...


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (value := headers.get(name, "")).replace(".", "", 1).isdecimal():
            return float(value) * unit
    return None


class SdkTransport(ABC):
    """What OpenAI's and Anthropic's SDKs have in common, which is all that we use of them."""

    def __init__(self, base_url: str, key: str | None, timeout: float, *, use_proxy: bool = True) -> None:
        self.base_url = base_url.rstrip("/")
        url = urlsplit(self.base_url)
        self.identity = self.place = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        self._host = url.hostname
        self._key = key
        # A short "key" is a placeholder for a local server, and may well be a word of the reply.
        self._secrets = [secret for secret in (key, url.password) if secret and len(secret) >= 12]
        self._timeout = timeout
        self._use_proxy = use_proxy
        self._client: Any = None

    @abstractmethod
    def _load_sdk(self) -> tuple[ModuleType, Callable[..., Any]]:
        """The SDK, and what makes its async client."""

    async def open(self) -> None:
        if self._client is not None:
            return
        import httpx2

        self._sdk, connect = self._load_sdk()
        try:
            http_client = self._sdk.DefaultAsyncHttpxClient(
                trust_env=self._use_proxy,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            )
        except (OSError, ImportError, ValueError, httpx2.InvalidURL) as error:
            # Only its kind: its words may quote a proxy's password.
            raise RunStopped(
                f"Cannot set up a connection to {self.place} ({type(error).__name__}). "
                "Check SSL_CERT_FILE, HTTPS_PROXY, HTTP_PROXY and ALL_PROXY."
            ) from None
        self._client = connect(
            base_url=self.base_url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            http_client=http_client,
        )

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        import httpx2

        await self.open()
        # Not the SDK's `create`: its walk over every message costs more than the request.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            async with asyncio.timeout(self._timeout):  # for the whole reply, however slowly it drips
                response = await self._client.post(path, cast_to=httpx2.Response, content=content)
        except self._sdk.APIStatusError as error:
            text = self._masked(error.response.text)
            raise Failure(error.status_code, text, retry_after(error.response.headers)) from None
        except self._sdk.APIConnectionError as error:
            cause = error.__cause__ or error
            unreachable = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            text = self._masked(f"{type(cause).__name__} {cause}")
            raise Failure(None, text, unreachable=unreachable) from None
        except TimeoutError:
            raise Failure(408, f"no reply in {self._timeout:g} s (--eval-request-timeout)") from None
        text = self._masked(response.text)
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError):
            raise Failure(None, f"the reply is not a JSON object: {text}") from None

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()


class OpenAiTransport(SdkTransport):
    _takes_breakpoints = True

    def _load_sdk(self) -> tuple[ModuleType, Callable[..., Any]]:
        if not self._key and self.base_url == OPENAI_URL:
            raise RunStopped("Set OPENAI_API_KEY, or OPENAI_BASE_URL for another endpoint than OpenAI's.")
        import openai

        return openai, openai.AsyncOpenAI

    async def send(self, body: dict[str, Any], shared: int) -> dict[str, Any]:
        body = body | {"messages": [_without_thinking(message) for message in body["messages"]]}
        if shared and self._host == _OPENAI_HOST:
            # It sends a context's questions to one machine.
            body["prompt_cache_key"] = digest(body["messages"][:2])
        if self._host == _OPENROUTER_HOST:
            # By default it cuts the middle out of a prompt that is too long for a small model.
            body.setdefault("plugins", [{"id": "context-compression", "enabled": False}])
            if body["model"].startswith(("anthropic/", "qwen/")):
                body = _marked(body, shared, {"cache_control": {"type": "ephemeral"}})
        if shared and self._takes_breakpoints and _NEEDS_BREAKPOINTS.search(body["model"]):
            marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
            try:
                return await self._complete(_marked(body, shared, marker, but_not="assistant"))
            except Failure as failure:
                if failure.status not in (400, 422) or "prompt_cache_breakpoint" not in failure.text:
                    raise
                self._takes_breakpoints = False
        return await self._complete(body)

    async def _complete(self, body: dict[str, Any]) -> dict[str, Any]:
        completion = await self.post("/chat/completions", body)
        if _filled_window(body, completion):
            raise Failure(400, "the reply ran past the end of the context window")
        usage = completion.get("usage") or {}
        # The price depends on the provider that it chose. With the user's own key, `cost` is only its fee.
        is_bill = self._host == _OPENROUTER_HOST and not usage.get("is_byok")
        return completion | {BILLED: usage.get("cost") if is_bill else None}


def _filled_window(body: dict[str, Any], completion: dict[str, Any]) -> bool:
    """llama.cpp ends a reply at the end of its window just as it does at the token limit."""
    match completion:
        case {
            "timings": _,  # only llama.cpp has it
            "choices": [{"finish_reason": "length"}],
            "usage": {"completion_tokens": int(written), "total_tokens": int(total)},
        }:
            # Its `--n-predict` can end a reply early too, but seldom just where a window could end.
            return written < body.get("max_tokens", 0) and total % _LLAMA_CPP_WINDOW_STEP == 0
    return False


def reused_lengths(body: dict[str, Any], shared: int) -> list[int]:
    """The lengths of the runs of first messages that later requests will begin with.

    An agent's next step repeats them all. Another question or task repeats those before the latest request.
    """
    messages = body["messages"]
    is_agent = body.get("tools") or (shared == len(messages) and messages[-1]["role"] == "user")
    before_request = latest_request(messages[:shared]) if is_agent else None
    return [length for length in (shared, before_request) if length]


def _without_thinking(message: Message) -> Message:
    return {key: value for key, value in message.items() if key != "thinking_blocks"}


def _marked(body: dict[str, Any], shared: int, marker: dict[str, Any], but_not: str = "") -> dict[str, Any]:
    messages = list(body["messages"])
    markable = [i for i, m in enumerate(messages) if m.get("content") and m["role"] != but_not]
    for length in reused_lengths(body, shared):
        for index in [i for i in markable if i < length][-1:]:
            content = messages[index]["content"]
            *parts, last = [text_part(content)] if isinstance(content, str) else content
            messages[index] = messages[index] | {"content": [*parts, last | marker]}
    return body | {"messages": messages}
