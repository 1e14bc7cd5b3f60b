"""Data flows one way, and so do imports."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each may import only those before it.
LAYERS = ["core", "tasks", "backends", "scoring", "modules", "agents", "runs", "report", "app", "cli"]
WITH_INPUT_OR_MODELS = {"os", "pathlib", "soundfile", "torch", "transformers", "datasets", "evaluate", "openai"}


def imports_in(folder):
    found = set()
    for node in (
        node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            found.update(tuple(f"{prefix}{alias.name}".split(".")) for alias in node.names)
    assert found
    return found


@pytest.mark.parametrize("folder", ["fdb_datasets", "cards", "upload"])
def test_the_datasets_never_import_the_metrics(folder):
    assert [name for name in imports_in(folder) if name[0] == "fdb_metrics"] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_earlier_ones(layer):
    used = {name[1] for name in imports_in(f"fdb_metrics/{layer}") if name[0] == "fdb_metrics"}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("layer", ["core", "tasks"])
def test_the_rules_read_no_file_and_load_no_model(layer):
    assert {name[0] for name in imports_in(f"fdb_metrics/{layer}")}.isdisjoint(WITH_INPUT_OR_MODELS)
