"""Each benchmark's name on the command line, and where it is among the datasets."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from fdb_datasets import catalog, dialogue, indic, mpe, tool_use
from fdb_datasets.errors import FdbError


class Benchmark(NamedTuple):
    dataset: str
    configs: Sequence[str]
    splits: Sequence[str]

    @property
    def groups(self) -> dict[str, tuple[str, str]]:
        """The config and split of each group in a result."""
        name = {"indic_fdb": "{config}/{split}", "duplex_mpe": "{config}"}.get(self.dataset, "{split}")
        return {
            name.format(config=config, split=split): (config, split)
            for config, split in product(self.configs, self.splits)
        }

    def builder(self, config: str, data: str | None) -> Any:
        import datasets

        return datasets.load_dataset_builder(self.dataset, config, data_dir=data)


def _clips(config: str) -> Benchmark:
    return Benchmark("fdb", [config], [subset.name for subset in catalog.CONFIGS[config]])


BENCHMARKS = {
    "v1.0": _clips("v1.0"),
    "v1.5": _clips("v1.5"),
    "v2": Benchmark("fdb", ["v2"], dialogue.SPLIT_NAMES),
    "v3": Benchmark("fdb", ["v3"], [tool_use.SPLIT]),
    "indic_fdb": Benchmark("indic_fdb", list(indic.LANGUAGES), list(indic.SIZES)),
    "duplex_mpe": Benchmark("duplex_mpe", mpe.CONDITIONS, [mpe.SPLIT]),
    "demo": _clips("demo"),
}
_ALIASES = {"v1": "v1.0", "indicfdb": "indic_fdb", "duplex-mpe": "duplex_mpe"}


def benchmark_named(name: str) -> str:
    name = name.lower().removeprefix("fdb/").removeprefix("fdb:")
    if (found := _ALIASES.get(name, name)) not in BENCHMARKS:
        raise FdbError(f"There is no benchmark {name!r}. The benchmarks are: {', '.join(BENCHMARKS)}.")
    return found
