"""`fdb data`."""

from collections.abc import Callable
from pathlib import Path

from fdb_datasets import catalog, dialogue, downloads, mpe, mpe_release, tool_use
from fdb_datasets.errors import FdbError
from fdb_metrics.cli.messages import say


def _mpe_manifests() -> Path:
    """They are all that scoring needs. The audio is fetched as it is played."""
    files = [mpe_release.OnHub().file(f"manifests/{name}.json") for name in mpe.CONDITIONS]
    return files[0].path.parents[1]


_WHOLE_RELEASES: dict[str, Callable[[], Path]] = {
    "v2": lambda: downloads.fetch(dialogue.TASK_FILE),
    "v3": lambda: downloads.fetch(tool_use.ARCHIVE),
    "duplex_mpe": _mpe_manifests,
}


def data(config: str, subsets: list[str]) -> int:
    if config in _WHOLE_RELEASES:
        if subsets:
            raise FdbError(f"{config} is downloaded whole, so it takes no subset.")
        print(f"{config}\t{_WHOLE_RELEASES[config]()}")
        return 0
    known = {subset.name: subset for subset in catalog.CONFIGS[config]}
    if unknown := [name for name in subsets if name not in known]:
        raise FdbError(f"{config} has no subset {unknown[0]!r}. It has {', '.join(known)}.")
    fetched = []
    for name in subsets or known:
        try:
            archive = known[name].archive
            path = downloads.fetch(archive) if archive else downloads.fetch_candor(name)
            if known[name].task == catalog.BACKCHANNEL:
                downloads.fetch(catalog.ICC_DISTRIBUTION)
            print(f"{name}\t{path}")
            fetched.append(True)
        except FdbError as error:
            say(str(error))
            fetched.append(False)
    return 0 if all(fetched) else 1 if any(fetched) else 2
