"""This process's part in a run that several share."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from fdb_datasets.errors import FdbError

LONGEST_WAIT = timedelta(days=30)  # for the slowest process


@dataclass(frozen=True)
class Part:
    index: int = 0
    count: int = 1
    rank: int = 0  # among the processes of one launcher
    ranks: int = 1

    @classmethod
    def of(cls, shard: str | None) -> "Part":
        """`i/n`, counted from 0 or from 1, and divided further among the processes of torchrun or accelerate."""
        parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard or "0/1")
        if not parts or not int(parts[1]) <= int(parts[2]) > 0:
            raise FdbError(f"--shard takes i/n, with i from 0 to n-1 or from 1 to n, not {shard!r}.")
        rank, ranks = (
            (int(os.environ["RANK"]), int(os.environ.get("WORLD_SIZE", 1))) if "RANK" in os.environ else (0, 1)
        )
        return cls(int(parts[1]) % int(parts[2]) * ranks + rank, int(parts[2]) * ranks, rank, ranks)

    def device(self, chosen: str) -> str:
        if chosen not in ("auto", "cuda") or "LOCAL_RANK" not in os.environ:
            return chosen
        import torch

        return (
            f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}" if torch.cuda.is_available() else chosen
        )

    @contextmanager
    def together(self) -> Iterator[bool]:
        """Ends when all of a launcher's processes have got there. Yields whether there is such a launcher."""
        if self.ranks == 1 or "MASTER_ADDR" not in os.environ:
            yield False
            return
        from torch import distributed

        distributed.init_process_group("gloo", timeout=LONGEST_WAIT)
        yield True
        distributed.barrier()
        distributed.destroy_process_group()
