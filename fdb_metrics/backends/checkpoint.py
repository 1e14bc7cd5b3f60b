"""Pinning a model name to exact weights, without loading them."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fdb_datasets.errors import Unavailable
from fdb_datasets.files import StoredFile
from fdb_datasets.values import checked

BENCHMARK_ASR = "nvidia/parakeet-tdt-0.6b-v2"  # published for NeMo only


@dataclass(frozen=True)
class Checkpoint:
    source: str  # a Hub repository or a local path
    revision: str | None  # a commit, for a repository
    kind: str  # the config's model_type, or "nemo"
    label: str
    config: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def folder_with(self, files: Sequence[str]) -> str:
        """Loading from a folder, unlike loading by name, makes no request once the model has been downloaded."""
        if self.revision is None:
            return self.source
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        cached = [try_to_load_from_cache(self.source, file, revision=self.revision) for file in files]
        if all(isinstance(path, str) for path in cached):
            return str(Path(str(cached[0])).parent)
        with _fetching(self.source):
            return snapshot_download(self.source, revision=self.revision, allow_patterns=["*.json", "*.safetensors"])


def find_checkpoint(name: str) -> Checkpoint:
    """`name` is a folder, a `.nemo` file, or a Hub repository with an optional `@revision`."""
    path = Path(name).expanduser()
    if path.exists():
        files = [path] if path.is_file() else sorted(file for file in path.iterdir() if file.is_file())
        stamp = hashlib.sha256(repr([StoredFile(file.absolute()).stamp() for file in files]).encode()).hexdigest()
        config = {"model_type": "nemo"} if path.suffix == ".nemo" else _config(path / "config.json")
        return Checkpoint(
            str(path), None, str(config.get("model_type")), f"local:{path.absolute().name}@{stamp[:10]}", config
        )
    repository, _, revision = name.partition("@")
    revision = revision or "main"
    if repository == BENCHMARK_ASR:
        from fdb_metrics.backends.asr.nemo_asr import require_nemo

        require_nemo()
        file = hub_file(repository, f"{repository.partition('/')[2]}.nemo", revision)
        return Checkpoint(str(file), None, "nemo", f"{repository}@{file.parent.name[:10]}")
    file = hub_file(repository, "config.json", revision)
    commit, config = file.parent.name, _config(file)
    return Checkpoint(repository, commit, str(config.get("model_type")), f"{repository}@{commit[:10]}", config)


def hub_file(repository: str, filename: str, revision: str) -> Path:
    """The copy already on this machine comes first, so that a new upload cannot change a score unasked."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _fetching(repository):
        cached = try_to_load_from_cache(repository, filename, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, filename, revision=revision))


@contextmanager
def _fetching(repository: str) -> Iterator[None]:
    import httpx2

    try:
        yield
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise Unavailable(
            f"The model {repository} is not a local folder and could not be fetched from the Hub: {error}"
        ) from error


def _config(file: Path) -> dict[str, Any]:
    return StoredFile(file).parse_json(lambda value: checked(value, dict[str, Any], "a model's config"))
