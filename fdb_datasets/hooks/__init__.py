"""Each place where this package reaches into the internals of `datasets`."""

from functools import cache
from types import ModuleType

import wrapt


@cache
def register() -> None:
    """Teach `datasets` our names, now or whenever it is imported: the command line never pays for that import."""
    wrapt.register_post_import_hook(_install, "datasets")


def _install(module: ModuleType) -> None:
    from fdb_datasets.hooks import audio_fallback, dataset_names

    dataset_names.install()
    audio_fallback.install()
