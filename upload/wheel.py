"""This package as a wheel, made from its installed files, so that a Space can install what is not on PyPI."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from fdb_datasets import __version__

NAME = f"fdb_eval-{__version__}-py3-none-any.whl"
_PACKAGES = ("fdb_datasets", "fdb_datasets.cards", "fdb_datasets.upload", "fdb_metrics")
_SUFFIXES = (".py", ".typed", ".md", ".json", ".flac", ".txt", ".onnx", ".safetensors", ".toml", ".html", ".css", ".js")


def build_wheel() -> bytes:
    """The same files always give the same bytes."""
    contents = {}
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        root = Path(spec.origin).parent
        for path in (path for path in root.rglob("*") if path.suffix in _SUFFIXES and path.name[0] != "."):
            contents[f"{package.replace('.', '/')}/{path.relative_to(root).as_posix()}"] = path.read_bytes()
    installed, about = distribution("fdb-eval"), f"fdb_eval-{__version__}.dist-info"
    fields = [("Metadata-Version", "2.4"), ("Name", "fdb-eval"), ("Version", __version__)]
    fields += [
        (name, value)
        for name in ("License-Expression", "Requires-Python", "Provides-Extra")
        for value in installed.metadata.get_all(name, [])
    ]
    fields += [("Requires-Dist", requirement) for requirement in installed.requires or ()]
    contents[f"{about}/METADATA"] = "".join(f"{name}: {value}\n" for name, value in fields).encode()
    contents[f"{about}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: fdb-eval\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    contents[f"{about}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    record = (f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in sorted(contents.items()))
    contents[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in sorted(contents.items()):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return wheel.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
