"""The benchmark's own ASR, Parakeet TDT v2, and any other `.nemo` checkpoint with word times."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

from fdb_datasets.audio import Samples
from fdb_datasets.errors import Unavailable
from fdb_metrics.backends.checkpoint import Checkpoint


def require_nemo() -> None:
    if find_spec("nemo") is None:
        raise Unavailable('This ASR model needs NeMo. In the fdb-eval checkout, run: pip install ".[nemo]"')


def load_nemo(checkpoint: Checkpoint, device: str) -> Callable[[Samples], dict[str, Any]]:
    require_nemo()
    with redirect_stdout(sys.stderr):  # NeMo binds its log to stdout on import, and stdout is for results
        import torch
        from nemo.collections.asr.models import ASRModel
        from nemo.utils import logging

        logging.set_verbosity(logging.ERROR)
        model = ASRModel.restore_from(checkpoint.source, map_location=torch.device(device)).eval()

    def transcribe(samples: Samples) -> dict[str, Any]:
        (hypothesis,) = model.transcribe([samples], timestamps=True, verbose=False)
        words = hypothesis.timestamp["word"]
        return {"chunks": [{"text": word["word"], "timestamp": (word["start"], word["end"])} for word in words]}

    return transcribe
