"""What NIfTI, NRRD and MetaImage files say, read from their specifications and without ITK."""

import gzip
import re
import struct
import zlib

import numpy as np
from scipy.spatial.transform import Rotation

NIFTI_FIELDS = [(0, "i"), *((40 + 2 * n, "h") for n in range(6)), (68, "h"), (70, "h"), (72, "h"), (123, "B")]
NIFTI_FIELDS += [
    (252, "h"),
    (254, "h"),
    *((offset, "f") for offset in (*range(76, 96, 4), 108, 112, 116, *range(256, 328, 4))),
]
_NIFTI_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4"}
_TO_LPS = np.array([[-1], [-1], [1]])


def by_specification(name, content):
    """The voxels, flat, and each 3 × 4 matrix from indices to LPS that the header offers."""
    if name.endswith(".gz"):
        content = gzip.decompress(content)
    return (_nifti if ".nii" in name else _nrrd if name.endswith(".nrrd") else _metaimage)(content)


def _nifti(content):
    def read(code, offset):
        return np.array(struct.unpack_from("<" + code, content, offset), float)

    size, (kind,), steps = read("3h", 42).astype(int), read("h", 70), read("4f", 76)
    offset, slope, intercept = np.nan_to_num(read("3f", 108), posinf=0, neginf=0)
    voxels = np.frombuffer(content, "<" + _NIFTI_TYPES[kind], size.prod(), int(offset))
    quaternion = read("3f", 256)
    matrices = [read("12f", 280).reshape(3, 4) * _TO_LPS, np.c_[np.diag(steps[1:]), np.zeros(3)]]
    if np.isfinite(quaternion).all():
        rotation = Rotation.from_quat([*quaternion, np.sqrt(max(1 - quaternion @ quaternion, 0))]).as_matrix()
        matrices.append(np.c_[rotation * steps[1:] * (1, 1, -1 if steps[0] < 0 else 1), read("3f", 268)] * _TO_LPS)
    unit = {1: 1e3, 3: 1e-3}.get(content[123] & 7, 1)
    return voxels * (slope or 1) + intercept, [matrix * unit for matrix in matrices]


def _fields(text, separator):
    pairs = (line.partition(separator) for line in text.decode("latin-1").splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _numbers(text):
    return np.array([word for word in re.split(r"[(),\s]+", text) if word], float)


def _nrrd(content):
    head, _, data = content.partition(b"\n\n")
    fields = _fields(head, ":")
    data = zlib.decompressobj(31).decompress(data) if fields["encoding"] == "gzip" else data
    axes, origin = _numbers(fields["space directions"]).reshape(3, 3).T, _numbers(fields["space origin"])
    return np.frombuffer(data, "<i2", int(_numbers(fields["sizes"]).prod())), [np.c_[axes, origin]]


def _metaimage(content):
    head, _, data = content.partition(b"ElementDataFile = LOCAL\n")
    fields = _fields(head, "=")
    data = zlib.decompressobj().decompress(data) if fields.get("CompressedData", "")[:1] == "T" else data
    axes = _numbers(fields["TransformMatrix"]).reshape(3, 3).T * _numbers(fields["ElementSpacing"])
    return np.frombuffer(data, "<i2", int(_numbers(fields["DimSize"]).prod())), [
        np.c_[axes, _numbers(fields["Offset"])]
    ]
