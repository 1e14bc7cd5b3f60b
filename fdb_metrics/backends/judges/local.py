"""A transformers chat model as the judge, decoded greedily."""

import json
import re
from functools import cache, partial
from typing import Any

from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.backends.chat_templates import render
from fdb_metrics.backends.checkpoint import Checkpoint, find_checkpoint
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.backends.judges.judge import CutOff, Judge, Messages, NoReply
from fdb_metrics.core.options import Options

MAX_NEW_TOKENS = 512
_FORMAT_LINE = re.compile(r'^\{"[^"\n]+":', re.MULTILINE)


def named(name: str, options: Options) -> Judge:
    """The weights are loaded only for a question that the cache does not have."""
    checkpoint = find_checkpoint(name)
    load = cache(partial(_load, checkpoint, options))
    label = checkpoint.label + (json.dumps(options.judge_settings, sort_keys=True) if options.judge_settings else "")
    return Judge(lambda messages: _ask(*load(), options, messages), label, (label,))


def loaded(choice: Any, options: Options) -> Judge:
    import transformers

    model = choice.model if isinstance(choice, transformers.Pipeline) else choice
    tokenizer = getattr(choice, "tokenizer", None) or _tokenizer(model.name_or_path, None, options)
    return Judge(partial(_ask, model, tokenizer, options), f"loaded:{type(model).__name__}")


def _tokenizer(source: str, revision: str | None, options: Options) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=options.trust_remote_code)
    if not tokenizer.chat_template:
        raise FdbError(f"The judge {source} has no chat template. Name an instruction-tuned model.")
    return tokenizer


def _load(checkpoint: Checkpoint, options: Options) -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM

    device = usable_device(options.device)
    try:
        tokenizer = _tokenizer(checkpoint.source, checkpoint.revision, options)
        model = AutoModelForCausalLM.from_pretrained(
            checkpoint.source,
            revision=checkpoint.revision,
            dtype="auto" if options.precision == "auto" and device != "cpu" else "float32",
            trust_remote_code=options.trust_remote_code,
        )
    except FdbError:
        raise
    except (OSError, ValueError) as error:
        raise Unavailable(f"The judge {checkpoint.source} could not be loaded: {error}") from error
    return model.to(device), tokenizer


def _ask(model: Any, tokenizer: Any, options: Options, messages: Messages) -> str:
    text = render(tokenizer, messages)
    # A small model keeps to the rubric's JSON far more often once it has been started on it.
    opening = "".join(_FORMAT_LINE.findall(messages[0]["content"])[-1:])
    prompt = tokenizer(text + opening, add_special_tokens=False, return_tensors="pt", return_token_type_ids=False)
    length = prompt["input_ids"].shape[1]
    settings = {"do_sample": False, "max_new_tokens": MAX_NEW_TOKENS, **(options.judge_settings or {})}
    if context := getattr(model.config.get_text_config(), "max_position_embeddings", None):
        if length >= context:
            raise NoReply(f"the question has {length} tokens, and the model reads at most {context}")
        settings["max_new_tokens"] = min(settings["max_new_tokens"], context - length)
    try:
        reply = model.generate(**prompt.to(model.device), **settings)[0, length:]
    except ValueError as error:
        raise FdbError(f"The judge cannot generate with these settings: {error}") from error
    if len(reply) >= settings["max_new_tokens"] and reply[-1].item() not in tokenizer.all_special_ids:
        raise CutOff(f"it was cut off at {len(reply)} tokens")
    return opening + tokenizer.decode(reply, skip_special_tokens=True)
