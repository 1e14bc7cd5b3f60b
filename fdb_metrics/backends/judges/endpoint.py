"""A judge behind an OpenAI-compatible chat endpoint. The SDK does the retries, and honours Retry-After."""

import json
import os
from typing import Any
from urllib.parse import urlsplit

from fdb_datasets.errors import FdbError
from fdb_metrics.backends.judges.judge import CutOff, Judge, Messages, NoReply, Refused
from fdb_metrics.backends.threads import loaded_once
from fdb_metrics.core.naming import without_secrets
from fdb_metrics.core.options import Options

OWN_KEY = "FDB_JUDGE_API_KEY"
CONCURRENCY = 8
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
}
_UNFINISHED = ("length", "max_tokens", "content_filter", "refusal")
_HARMLESS_HEADERS = ("accept", "content-type", "user-agent", "authorization")


def at_provider(provider: str, model: str, options: Options) -> Judge:
    url, variable = PROVIDERS[provider]
    if provider == "openai" and os.environ.get("OPENAI_BASE_URL"):  # the SDK's own way to name another server
        return _Endpoint(model, os.environ["OPENAI_BASE_URL"], "OPENAI_API_KEY", options, is_openai=True).judge
    if variable and not os.environ.get(variable):
        raise FdbError(f"The judge {model} needs a key in {variable}. For another server, give --judge-url.")
    return _Endpoint(model, url, variable, options, is_openai=provider == "openai").judge


def at_url(model: str, url: str, options: Options) -> Judge:
    """It gets a key of its own, so that a provider's is never sent to another host."""
    return _Endpoint(model, url, OWN_KEY, options, is_openai=False).judge


class _Endpoint:
    def __init__(self, model: str, url: str, variable: str | None, options: Options, is_openai: bool) -> None:
        try:
            parts = urlsplit(url)
            self._place = (parts.hostname, parts.port, parts.path.rstrip("/"))
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
        except ValueError:
            raise FdbError("The judge's URL must look like http://localhost:8000/v1.") from None
        self._model, self._url, self._variable, self._options = model, url, variable, options
        self._is_openai, self._client = is_openai, loaded_once(self._connect)
        self._key = os.environ.get(variable or "", "").strip()
        self._secrets = (self._key, parts.password, parts.query)
        self._settings = {"temperature": 0, **(options.judge_settings or {})}

    @property
    def judge(self) -> Judge:
        settings = json.dumps(self._options.judge_settings, sort_keys=True) if self._options.judge_settings else ""
        key = (self._model, self._place, settings)
        return Judge(self._ask, self._model + settings, key, self._options.judge_concurrency or CONCURRENCY)

    def _connect(self) -> Any:
        import openai

        key, options = self._key or "none", self._options
        client = openai.OpenAI(
            base_url=self._url,
            api_key=key,
            timeout=options.judge_timeout,
            max_retries=options.judge_retries,
            default_headers=None if self._is_openai else {"Authorization": f"Bearer {key}"},
        )
        ambient = (name for name in client.default_headers if name.lower() not in _HARMLESS_HEADERS)
        return client if self._is_openai else client.with_options(default_headers=dict.fromkeys(ambient, openai.omit))  # type: ignore[arg-type]

    def _ask(self, messages: Messages) -> str:
        import openai

        settings = self._settings
        try:
            reply = self._client().chat.completions.create(model=self._model, messages=messages, extra_body=settings)
            choice = reply.choices[0]
            text, ending = choice.message.content, choice.finish_reason
        except openai.APIStatusError as error:
            if error.status_code == 400 and "temperature" in settings and "temperature" in error.message:
                self._settings = {key: value for key, value in settings.items() if key != "temperature"}
                return self._ask(messages)  # reasoning models allow only their own
            raise self._failure(error) from None
        except openai.APITimeoutError:
            raise NoReply(f"no reply came within {self._options.judge_timeout:g} s") from None
        except openai.APIError:
            raise NoReply(f"{self._place[0]} could not be reached") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise NoReply("the server's answer is not a chat completion") from None
        if ending in _UNFINISHED:
            raise CutOff(f"it was cut off ({ending})")
        return without_secrets(text, self._secrets) if isinstance(text, str) else ""

    def _failure(self, error: Any) -> NoReply:
        if error.status_code in (401, 403):  # the body tends to quote part of the key
            advice = f". Check the key in {self._variable}" if self._variable else ""
            return Refused(f"the server refused access (HTTP {error.status_code}){advice}")
        problem = f"HTTP {error.status_code}: {without_secrets(error.message, self._secrets)[:200]}"
        return Refused(problem) if error.status_code == 404 or error.code == "insufficient_quota" else NoReply(problem)
