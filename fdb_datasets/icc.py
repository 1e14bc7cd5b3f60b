"""Finding the human backchannel timing that JSD is measured against."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from fdb_datasets.annotations import Distribution, parse_distributions
from fdb_datasets.catalog import ICC_DISTRIBUTION
from fdb_datasets.copies import file_above
from fdb_datasets.downloads import fetch
from fdb_datasets.errors import Unavailable
from fdb_datasets.files import StoredFile

logger = logging.getLogger(__name__)


def find_distribution_file(places: Iterable[Path]) -> StoredFile | None:
    """The first copy in or above one of `places`, else the official one, else None with a warning."""
    if local := file_above(places, ICC_DISTRIBUTION.name):
        return local
    try:
        return StoredFile(fetch(ICC_DISTRIBUTION, retries=0))
    except (Unavailable, OSError) as error:
        logger.warning("JSD needs the human backchannel timing. %s", error)
        return None


class Distributions:
    def __init__(self, file: StoredFile | None) -> None:
        self._by_id: Mapping[str, Distribution] = file.parse_json(parse_distributions) if file else {}

    def of(self, sample_id: str) -> Distribution | None:
        return self._by_id.get(sample_id) or self._by_id.get(sample_id.lstrip("0") or "0")
