"""A builder that fetches and prepares only the splits that are asked for, and says why one cannot be had.

Stock `load_dataset` prepares every split before it looks at `split=`, and keys its cache on the path of `data_dir`.
"""

import abc
import hashlib
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import datasets
from datasets.exceptions import DatasetGenerationError
from propcache import cached_property

from fdb_datasets.errors import FdbError, Unavailable

logger = logging.getLogger(__name__)


class Stamped(Protocol):
    def stamps(self) -> list[str]: ...


class SplitBuilder(datasets.ArrowBasedBuilder, abc.ABC):
    _deferred: dict[str, Any] | None = None
    _reasons: Mapping[str, str] = {}

    @abc.abstractmethod
    def split_names(self) -> list[str]:
        """Every split of the config, available or not."""

    @abc.abstractmethod
    def find_sources(self, names: Sequence[str]) -> tuple[Mapping[str, Stamped], Mapping[str, str]]:
        """The splits among `names` that can be had, and the reason for each that cannot."""

    @cached_property
    def sources(self) -> Mapping[str, Any]:
        return self.select(None)

    def select(self, split: Any) -> Mapping[str, Any]:
        if self.config.data_files:
            raise FdbError("Pass a local copy as data_dir=, which takes a folder or a zip, not as data_files=.")
        asked = set(re.findall(r"[A-Za-z]\w*", str(split))) if split is not None else set()
        named = [name for name in self.split_names() if name in asked]
        if asked and not named and "all" not in asked:
            raise FdbError(f"Unknown split {split!r}. The splits of {self.config.name} are {self.split_names()}.")
        if "all" in asked:
            named = []
        sources, self._reasons = self.find_sources(named or self.split_names())
        explanation = "\n".join(self._reasons.values())
        if not sources or (named and self._reasons):
            raise Unavailable(explanation)
        if self._reasons:
            logger.warning("Loading without %s.\n%s", ", ".join(self._reasons), explanation)
        return sources

    def as_streaming_dataset(self, split: Any = None, **kwargs: Any) -> Any:
        self.sources = self.select(split)
        return self._explaining(super().as_streaming_dataset(split=split, **kwargs))

    def download_and_prepare(self, output_dir: str | None = None, **kwargs: Any) -> None:
        if output_dir is None and "verification_mode" in kwargs:
            self._deferred = kwargs  # the caller is load_dataset, which names its splits only in as_dataset
        else:
            self._prepare(None, output_dir=output_dir, **kwargs)

    def as_dataset(self, split: Any = None, **kwargs: Any) -> Any:
        if self._deferred is not None:
            self._prepare(split, **self._deferred)
        return self._explaining(super().as_dataset(split=split, **kwargs))

    def _prepare(self, split: Any, **kwargs: Any) -> None:
        self.sources = self.select(split)
        stamps = "\n".join(stamp for source in self.sources.values() for stamp in source.stamps())
        self.hash = hashlib.sha256(stamps.encode(errors="surrogateescape")).hexdigest()[:16]
        self._cache_dir = self._build_cache_dir()
        self.info.splits = None
        try:
            super().download_and_prepare(**kwargs)
        except DatasetGenerationError as error:  # its own message hides the cause
            if isinstance(error.__cause__, FdbError):
                raise error.__cause__ from None
            raise

    def _explaining(self, loaded: Any) -> Any:
        if not isinstance(loaded, dict) or not self._reasons:
            return loaded
        explaining = (_Splits if isinstance(loaded, datasets.DatasetDict) else _StreamingSplits)(loaded)
        explaining.reasons = self._reasons
        return explaining


class _ExplainsMissing:
    reasons: Mapping[str, str] = {}

    def __missing__(self, split: str) -> None:
        raise KeyError(self.reasons.get(str(split), split))


class _Splits(_ExplainsMissing, datasets.DatasetDict):
    pass


class _StreamingSplits(_ExplainsMissing, datasets.IterableDatasetDict):
    pass
