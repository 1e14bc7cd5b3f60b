"""A conversation as a chat model's prompt."""

from functools import partial
from typing import Any


def render(tokenizer: Any, messages: list[dict[str, Any]], tools: list[dict[str, Any]] | None = None) -> str:
    from jinja2 import TemplateError

    apply = partial(
        tokenizer.apply_chat_template, tools=tools, add_generation_prompt=True, enable_thinking=False, tokenize=False
    )
    try:
        return apply(messages)
    except TemplateError:
        if messages[0]["role"] != "system":
            raise
        system, first, *rest = messages  # some models have no system role
        return apply([first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest])
