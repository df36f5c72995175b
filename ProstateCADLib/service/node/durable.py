"""File operations that have reached the disk when they return, so that not even a power cut undoes them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def sync(path: Path) -> None:
    """A file's content, or a folder's list of names."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # it cannot be opened there, and NTFS journals names itself
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> Path:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)
    return folder


def move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    source.replace(target)
    sync(target.parent)


def mark(path: Path) -> None:
    if not path.exists():
        make_folder(path.parent)
        path.touch(0o600)
        sync(path.parent)


@contextmanager
def draft_of(content: bytes, scratch: Path) -> Iterator[Path]:
    """A whole, private file to `move` into place. If it is not moved, it is removed."""
    descriptor, name = tempfile.mkstemp(dir=scratch)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
