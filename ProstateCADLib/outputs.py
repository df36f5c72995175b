"""Outputs appear whole or not at all, and replace nothing without being told to."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ProstateCADLib.errors import InputError


def check_free(path: Path, *, overwrite: bool, folder: bool) -> None:
    """Refuse a destination that is taken. Call it before long work, so that the refusal comes at once."""
    if not path.exists():
        return
    if path.is_dir() != folder:
        raise InputError(f"{path} is not a {'folder' if folder else 'file'}. Choose another output.")
    if not overwrite and (not folder or any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose another output, or pass --overwrite.")


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft of the same name, which becomes `path` if the block succeeds."""
    check_free(path, overwrite=overwrite, folder=False)
    with _drafts_near(path) as drafts:
        yield drafts / path.name
        path.parent.mkdir(parents=True, exist_ok=True)
        (drafts / path.name).replace(path)


@contextmanager
def new_folder(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft folder, whose content lands in `path` if the block succeeds.

    Overwriting replaces entries of the same name and leaves the folder's other files alone.
    """
    check_free(path, overwrite=overwrite, folder=True)
    with _drafts_near(path) as drafts:
        draft, replaced = drafts / "new", drafts / "replaced"
        draft.mkdir()
        yield draft
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(path)
            return
        # Old entries all leave before new ones arrive, so a crash cannot leave a mixture of two runs.
        replaced.mkdir()
        names = sorted(entry.name for entry in draft.iterdir())
        for name in names:
            if (path / name).exists():
                (path / name).rename(replaced / name)
        for name in names:
            (draft / name).rename(path / name)


@contextmanager
def _drafts_near(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, where a rename is atomic."""
    home = next(place for place in (path.absolute(), *path.absolute().parents) if place.is_dir())
    try:
        drafts = Path(tempfile.mkdtemp(prefix=".prostatecad-draft-", dir=home))
    except OSError as error:
        raise InputError(f"Cannot write to {home}: {error.strerror}. Choose another output.") from error
    try:
        yield drafts
    finally:
        shutil.rmtree(drafts)
