"""Full-duplex voice benchmarks as `datasets` datasets. Importing this package makes `load_dataset("fdb", ...)` work."""

from fdb_datasets.errors import FdbError
from fdb_datasets.hooks import register
from fdb_datasets.version import __version__

__all__ = ["FdbError", "__version__", "register"]

register()
