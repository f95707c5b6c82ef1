"""What a failed attempt means. Providers agree on little but the status, so their wording is read too."""

import json
import re

from harnessbench.llm.errors import ContextOverflow, CutOff, EndpointError, Refusal, RunStopped
from harnessbench.llm.transport import Failure

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|model|prompt) length|input token count"
    r"|context (window|size|length|limit)|(prompt|input) is too long|string_above_max_length",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit.balance|(spend|usage)_limit_(exceeded|reached)"
    r"|API usage limits|key limit exceeded|free-models-per-day",
    re.IGNORECASE,
)
_OVER_THE_RATE = re.compile(r"request too large.*per (min|hour|day)", re.IGNORECASE | re.DOTALL)
_BAD_KEY = re.compile(r"invalid_api_key|api key not valid|incorrect api key", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"model_not_found|not a valid model|invalid model|model '[^']*' not found", re.IGNORECASE
)
_FILTERED = re.compile(
    r"content_filter|content_policy|invalid_prompt|moderation|flagged|guardrail", re.IGNORECASE
)
_UNSUPPORTED = re.compile(r"unsupported|not support|not permitted|deprecated|only the default", re.IGNORECASE)
_NO_TOOLS = re.compile(r"support tool|enable-auto-tool-choice|requires --jinja", re.IGNORECASE)
_WANTS_TOOLS = re.compile(r"toolConfig|without .?tools", re.IGNORECASE)
# llama.cpp answers 500 to a request that it cannot make a prompt of, as it does to a fault of its own.
_NO_PROMPT = re.compile(r"Failed to parse (messages|tools|tool call arguments)|Jinja Exception|the mmproj")
_UNPARSED_REPLY = "Failed to parse input at pos"


def describe(failure: Failure) -> str:
    try:
        error = json.loads(failure.text)
        error = error.get("error", error)
        text = str(error.get("message", error) if isinstance(error, dict) else error)
    except (ValueError, AttributeError):
        text = failure.text
    text = text.rpartition("Error: Jinja Exception: ")[2]  # llama.cpp quotes the template before the reason
    text = " ".join(text.split())[:300]
    return f"HTTP {failure.status}, {text}" if failure.status else text


def refused_parameter(failure: Failure) -> str | None:
    """The parameter that a reasoning model will not take."""
    if failure.status not in (400, 422):
        return None
    if "max_tokens" in failure.text and _UNSUPPORTED.search(failure.text):
        return "max_tokens"
    return "temperature" if "temperature" in describe(failure) else None


def wants_tools(failure: Failure) -> bool:
    """Bedrock takes earlier tool calls only in a request that offers tools."""
    return failure.status == 400 and bool(_WANTS_TOOLS.search(failure.text))


def wants_no_reasoning(failure: Failure) -> bool:
    """OpenAI's newer models take tools in a chat completion only with their reasoning off."""
    return failure.status == 400 and "tools with reasoning_effort" in failure.text


def ran_out_thinking(failure: Failure) -> bool:
    """OpenAI may send this in place of an empty reply that was cut off."""
    return failure.status == 400 and "model output limit was reached" in failure.text


def is_overload(failure: Failure) -> bool:
    # llama.cpp's slots share one cache, which several requests can fill. OpenRouter bounds credit in flight.
    crowded = failure.status == 500 and "context size has been exceeded" in failure.text.lower()
    waits_for_credit = failure.status == 402 and failure.retry_after is not None
    return failure.status in (408, 429, 503, 529) or crowded or waits_for_credit


def final_error(failure: Failure, model: str, place: str) -> Exception | None:
    """The error that ends the request, or None where another attempt may succeed."""
    status, text, said = failure.status, failure.text, describe(failure)
    if status is None or (status in (402, 500) and is_overload(failure)):
        return None
    # These two quote the request or the reply, in which any of the words below may stand.
    if status == 500 and _UNPARSED_REPLY in text:
        return None
    if status == 501 or (status == 500 and _NO_PROMPT.search(text)):
        return EndpointError(f"request rejected: {said}")
    if status in (400, 404, 500) and _NO_TOOLS.search(text):
        return EndpointError(f"the model takes no tools: {said}")
    if status == 402 or _NO_CREDIT.search(text):
        return RunStopped(f"The quota or credit at {place} is spent ({said}).")
    if status in (400, 403) and _FILTERED.search(text):
        return Refusal(f"refusal: {said}")
    if status in (401, 403) or _BAD_KEY.search(text):
        # Not the provider's own words, which quote part of the key.
        return RunStopped(f"{place} refused the API key for {model} (HTTP {status}). Check the key.")
    if status == 404 or _BAD_MODEL.search(text):
        return RunStopped(f"{place} does not serve {model!r} ({said}). Check the name and the base URL.")
    if _OVER_THE_RATE.search(text):  # Groq says so with a 413, which is then no overflow of the window
        return EndpointError(f"larger than the rate limit allows: {said}")
    if status == 413 or (status != 429 and _OVERFLOW.search(text)):
        return ContextOverflow(f"context overflow: {said}")
    if ran_out_thinking(failure):
        return CutOff(f"cut off: {said}")
    if status in (408, 409, 429) or status >= 500:
        return None
    return EndpointError(f"request rejected: {said}")
