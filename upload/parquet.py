"""Benchmarks as sharded Parquet with a card, which `datasets` reads without this package."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fdb_datasets.cards import read_card
from filelock import FileLock
from huggingface_hub import RepoCard
from tqdm.auto import tqdm

from fdb_datasets.benchmarks import BENCHMARKS
from fdb_datasets.builder import as_tables
from fdb_datasets.errors import FdbError, Unavailable
from fdb_datasets.files import sha256_of, write_whole
from fdb_datasets.licences import terms_of

logger = logging.getLogger(__name__)

ROW_GROUP_BYTES = 2 << 20
SHARD_BYTES = 256 << 20
MARK = "fdb-export 1"  # the format and its version, in each config's description
CARD = "README.md"
_ALIASES = {"v1.0": "v1"}

Config = dict[str, Any]  # an entry of a card's `configs`


def export(benchmark: str, root: Path, data: str | None = None, to_publish: bool = False) -> Path:
    """Into `root/<dataset>`, beside the configs that are there. Shards are named by their content, and the card is
    replaced last, so a reader gets the old rows or the new ones."""
    found = BENCHMARKS[benchmark]
    folder = root if root.name == found.dataset else root / found.dataset
    if folder.exists() and not is_export(folder):
        raise FdbError(f"{folder} is not empty, and is not an export. Name another folder.")
    splits = [
        name
        for name in found.splits
        if (terms := terms_of(benchmark, name)).may_copy and (terms.licence or not to_publish)
    ]
    sources: dict[str, tuple[pa.Schema, Mapping[str, Any]]] = {}
    problems: list[str] = []
    for config in found.configs:
        try:
            builder = found.builder(config, data)
            available, reasons = builder.find_sources(splits)
        except Unavailable as error:
            available, reasons = {}, {config: str(error)}
        problems += reasons.values()
        sources |= {config: (builder._info().features.arrow_schema, available)} if available else {}
    if not sources:
        raise Unavailable(" ".join(dict.fromkeys(problems)))
    for problem in problems if len(found.configs) == 1 else ():
        logger.warning("%s", problem)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        configs = [
            _config(
                benchmark,
                name,
                {split: _shards(folder, name, split, source, schema) for split, source in available.items()},
            )
            for name, (schema, available) in sources.items()
        ]
        earlier = configs_in((folder / CARD).read_text("utf-8")) if (folder / CARD).exists() else []
        configs = merged_configs(found.dataset, earlier, configs)
        write_whole(folder / CARD, card_for(found.dataset, configs).encode())
        for file in set(folder.glob("data/*/*.parquet")) - {folder / name for name in files_of(configs)}:
            file.unlink()
    return folder


def is_export(folder: Path) -> bool:
    if (folder / CARD).exists():
        return MARK in (folder / CARD).read_text("utf-8", errors="replace")
    return (folder / ".lock").exists() or not any(folder.iterdir())


def _shards(folder: Path, config: str, split: str, source: Any, schema: pa.Schema) -> list[tuple[str, int]]:
    """Each file's path and number of rows. The first is one row group, since a stream fetches up to 32 MB of a file
    before it gives a row."""
    rows = tqdm(source.rows(0, 1), f"{config}/{split}", source.size, False, unit="row", delay=2)
    groups = _row_groups(as_tables(map(_with_audio_inside, rows), schema))
    shards: list[tuple[str, int]] = []
    for first in groups:
        path, count, size = folder / ".shard", 0, 0  # one name, so that the next export replaces what a kill leaves
        try:
            with pq.ParquetWriter(path, schema) as writer:
                for group in chain([first], groups):
                    writer.write_table(group)
                    count, size = count + len(group), size + group.nbytes
                    if size >= SHARD_BYTES or not shards:
                        break
            name = f"data/{config}/{split}-{len(shards):05}-{sha256_of(path)[:12]}.parquet"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)
        finally:
            path.unlink(missing_ok=True)
        shards.append((name, count))
    return shards


def _row_groups(rows: Iterable[pa.Table]) -> Iterator[pa.Table]:
    group: list[pa.Table] = []
    size = 0
    for row in rows:
        if group and size + row.nbytes > ROW_GROUP_BYTES:
            yield pa.concat_tables(group)
            group, size = [], 0
        group.append(row)
        size += row.nbytes
    if group:
        yield pa.concat_tables(group)


def _with_audio_inside(value: Any) -> Any:
    """Duplex-MPE's rows point to files on this machine."""
    if isinstance(value, list):
        return list(map(_with_audio_inside, value))
    if not isinstance(value, dict):
        return value
    if value.keys() == {"bytes", "path"} and value["bytes"] is None:
        return {"bytes": Path(value["path"]).read_bytes(), "path": Path(value["path"]).name}
    return {key: _with_audio_inside(item) for key, item in value.items()}


def _config(benchmark: str, name: str, splits: Mapping[str, Sequence[tuple[str, int]]]) -> Config:
    """`datasets` keys its cache by the description, so that holds a digest of the files."""
    licences = sorted({terms_of(benchmark, split).licence or "other" for split in splits})
    rows, digest = (
        sum(count for shards in splits.values() for _, count in shards),
        hashlib.sha256(repr(splits).encode()).hexdigest()[:12],
    )
    return {
        "config_name": name,
        "description": f"{MARK}; {rows} rows; {' '.join(licences)}; {digest}",
        "data_files": [{"split": split, "path": [path for path, _ in shards]} for split, shards in splits.items()],
    }


def configs_in(card: str) -> list[Config]:
    return RepoCard(card).data.get("configs") or []


def files_of(configs: Sequence[Config]) -> list[str]:
    return list(dict.fromkeys(path for config in configs for split in config["data_files"] for path in split["path"]))


def merged_configs(dataset: str, earlier: Sequence[Config], later: Sequence[Config]) -> list[Config]:
    configs = {config["config_name"]: config for config in (*earlier, *later)}
    configs |= {alias: configs[name] | {"config_name": alias} for name, alias in _ALIASES.items() if name in configs}
    if dataset == "indic_fdb":
        languages = [config for name, config in sorted(configs.items()) if name != "all"]
        files: dict[str, list[str]] = {}
        for split in (split for config in languages for split in config["data_files"]):
            files.setdefault(split["split"], []).extend(split["path"])
        rows = sum(int(config["description"].split("; ")[1].split()[0]) for config in languages)
        configs["all"] = _config(
            dataset, "all", {split: [(path, 0) for path in paths] for split, paths in files.items()}
        )
        configs["all"]["description"] = configs["all"]["description"].replace("; 0 rows", f"; {rows} rows")
    return [configs[name] for name in sorted(configs)]


def card_for(dataset: str, configs: Sequence[Config]) -> str:
    card = read_card(f"datasets/{dataset}")
    facts = [config["description"].split("; ") for config in configs]
    card.data["configs"] = [
        {**config, "data_files": [{**split, "path": list(split["path"])} for split in config["data_files"]]}
        for config in configs
    ]
    card.data["license"] = sorted({licence for found in facts for licence in found[2].split()})
    table = ["| Config | Splits | Size | Licence |", "| --- | --- | ---: | --- |"]
    for config, (_, size, licences, _) in zip(configs, facts, strict=True):
        splits = ", ".join(split["split"] for split in config["data_files"])
        table.append(f"| `{config['config_name']}` | {splits} | {size} | {licences} |")
    title, _, body = card.text.strip().partition("\n")
    before = "This copy is Parquet, so plain `datasets` loads it by its folder's or repository's name. It holds:"
    after = "The rest of this card describes the dataset as the fdb-eval package loads it."
    card.text = "\n\n".join([title, before, "\n".join(table), after, body.strip()]) + "\n"
    return str(card)
