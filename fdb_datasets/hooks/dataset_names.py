"""Resolving `load_dataset("fdb")` and the others to our builders. `datasets` has no plug-in mechanism."""

from functools import wraps
from typing import Any

BUILDERS = {name: f"fdb_datasets.{name}" for name in ("fdb", "indic_fdb", "duplex_mpe")}


def install() -> None:
    import datasets.inspect
    import datasets.load

    stock = datasets.load.dataset_module_factory

    @wraps(stock)
    def dataset_module_factory(path: str, *args: Any, **kwargs: Any) -> Any:
        if path in BUILDERS:
            return datasets.load.DatasetModule(BUILDERS[path], None, {"dataset_name": path})
        return stock(path, *args, **kwargs)

    datasets.load.dataset_module_factory = dataset_module_factory
    datasets.inspect.dataset_module_factory = dataset_module_factory
