"""Where a model runs."""

from fdb_datasets.errors import FdbError


def usable_device(device: str) -> str:
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise FdbError(f"The device {device!r} cannot be used: {error}") from error
    return device
