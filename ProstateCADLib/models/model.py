"""The model format: a folder or zip of model.json and ONNX graphs. Loading one never runs its code."""

import hashlib
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ProstateCADLib.errors import InputError
from ProstateCADLib.grids import Array
from ProstateCADLib.models.card import FORMAT_VERSION, Card
from ProstateCADLib.outputs import new_folder
from ProstateCADLib.records import reading_json

MAX_MODEL_BYTES = 1024**3
CARD_FILE = "model.json"
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Model:
    card: Card
    graphs: Mapping[str, bytes] = field(repr=False)
    """ONNX graphs by file name."""
    pictures: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """Saved beside the card for people to look at, and never loaded."""
    _sessions: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Sessions do not cross to another process."""
        return Model, (self.card, self.graphs, self.pictures)

    @property
    def label(self) -> str:
        """The name and a fingerprint of the weights, for results to cite."""
        digest = hashlib.sha256(b"".join(self.graphs[name] for name in sorted(self.graphs)))
        return f"{self.card.name} ({digest.hexdigest()[:12]})"

    def run(self, graph: str, values: Array) -> Array:
        """The first output of a graph that has one input."""
        if graph not in self.graphs:
            raise InputError(f'The model "{self.card.name}" lacks {graph}. Copy or train it again.')
        try:
            if graph not in self._sessions:
                self._sessions[graph] = _open_session(self.graphs[graph], 1 if values.ndim == 2 else _thread_count())
            run = partial(_first_output, self._sessions[graph])
            if values.ndim != 2 or len(values) <= _ROWS_AT_ONCE:
                return run(values)
            # onnxruntime would share out a forest's trees, and their sum would depend on the number of threads.
            with ThreadPoolExecutor(_thread_count()) as pool:
                return np.concatenate(list(pool.map(run, np.array_split(values, len(values) // _ROWS_AT_ONCE + 1))))
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # onnxruntime's errors have no narrower base class
            raise InputError(f'{graph} of the model "{self.card.name}" does not run: {error}') from error

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        earlier = (
            {"curves.png", *(file.name for file in folder.glob("*.onnx"))} if (folder / CARD_FILE).exists() else set()
        )
        checksums = {name: _checksum(graph) for name, graph in sorted(self.graphs.items())}
        with new_folder(folder, overwrite=overwrite, earlier=earlier) as draft:
            (draft / CARD_FILE).write_text(self.card.to_json(sha256=checksums), encoding="utf-8")
            for name, content in {**self.graphs, **self.pictures}.items():
                (draft / name).write_bytes(content)


def load_model(path: Path | str) -> Model:
    path = Path(path)
    try:
        files = _read_folder(path) if path.is_dir() else _read_zip(path)
        if CARD_FILE not in files:
            raise InputError(f"{path} has no {CARD_FILE}. Give the folder or zip that `prostatecad train` wrote.")
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each of a zip's methods has errors of its own
        cause = getattr(error, "strerror", None) or "it is damaged, or is not a zip"
        raise InputError(f"Cannot read the model {path}: {cause}. Check the path, or copy it again.") from error
    with reading_json(files.pop(CARD_FILE), FORMAT_VERSION, str(path), "Copy or train it again.") as stored:
        for name, expected in stored.get("sha256", {}).items():
            if name not in files or _checksum(files[name]) != expected:
                raise ValueError(f"{name} is missing, or is not the graph that was saved")
        return Model(Card.from_mapping(stored), files)


@cache
def shipped_model(name: str) -> Model:
    """By its folder here, such as `zones`, `detector` or `calculator`."""
    return load_model(Path(__file__).parent / name)


def _checksum(graph: bytes) -> str:
    """A graph has none of its own, and with a changed weight it would still run."""
    return hashlib.sha256(graph).hexdigest()


def _belongs(name: str) -> bool:
    # A zip made on macOS holds a hidden twin of each file.
    return (name == CARD_FILE or name.endswith(".onnx")) and not name.startswith(".")


def _read_folder(folder: Path) -> dict[str, bytes]:
    files = [file for file in folder.iterdir() if _belongs(file.name)]
    _check_size(folder, sum(file.stat().st_size for file in files))
    return {file.name: file.read_bytes() for file in files}


def _read_zip(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _belongs(Path(member.filename).name)]
        if len({Path(member.filename).parent for member in members}) > 1:
            raise InputError(f"{path} holds several models. Unzip it and give the folder of one.")
        _check_size(path, sum(member.file_size for member in members))
        return {Path(member.filename).name: archive.read(member) for member in members}


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_MODEL_BYTES:
        raise InputError(f"The model {path} is larger than the limit of {MAX_MODEL_BYTES // 1024**3} GB.")


def _thread_count() -> int:
    """ITK's, which honours the processors granted to this process; onnxruntime counts the machine's."""
    return int(sitk.ProcessObject.GetGlobalDefaultNumberOfThreads())


def _first_output(session: Any, values: Array) -> Array:
    output: Array = session.run(None, {session.get_inputs()[0].name: values})[0]
    return output


def _open_session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena = False  # the arena would hold the peak for the life of the process
    options.log_severity_level = 4  # failures arrive as exceptions
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)
