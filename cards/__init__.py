"""Dataset, metric and Space cards."""

import re
from importlib.resources import files
from typing import Any


def read_card(name: str) -> Any:
    """`name` is like `datasets/fdb`. Links within the repository lead nowhere on the Hub, so they become plain text."""
    from huggingface_hub import RepoCard

    text = files(__name__).joinpath(f"{name}.md").read_text("utf-8")
    return RepoCard(re.sub(r"\[([^\]\n]+)\]\((?!http)[^)]*\)", r"\1", text))
