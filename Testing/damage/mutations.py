"""Ways to damage a file's content, each drawn from a `random.Random`."""

import gzip
import io
import json
import re
import zipfile

DEEP = "[" * 50_000 + "]" * 50_000
ODD_WORDS = ["", "0", "-1", "2", "0.5", "nan", "inf", "1e30", "1e-30", "1e400", "65535", "4294967296", "9" * 400, "x"]
ODD_WORDS += ["1,5", "1 2", "1\\2", "../..", "²", "前立腺", "\0", "A" * 5000, "~nobody_at_all", "%s{0}", "45%"]
ODD_JSON = [
    "null",
    "true",
    "[]",
    "{}",
    '""',
    '"x"',
    '"../x"',
    '"\\ud800"',
    '"\\u0000"',
    "[[]]",
    "[null]",
    '{"x": 1}',
    DEEP,
]
ODD_JSON += ["0", "-1", "1", "3", "0.5", "256", "100000", "NaN", "-Infinity", "1e30", "1e300", "1e-300", "9" * 400]
_HOLE = "the damaged value"


def any_bytes(random, content, within=None):
    """What disks and transfers do: a flipped bit, noise, zeros, a lost or repeated piece, a cut."""
    start = random.randrange(min(within or len(content), len(content)))
    before, after, length = content[:start], content[start:], random.choice([1, 2, 4, 8, 64])
    flipped = before + bytes([after[0] ^ 1 << random.randrange(8)]) + after[1:]
    filled = (before + filler[: len(after)] + after[length:] for filler in _fillers(random, length))
    return random.choice(
        [flipped, flipped, flipped, *filled, before + after[length:], before + after[:length] + after, before]
    )


def _fillers(random, length):
    return random.randbytes(length), b"\0" * length, b"\xff" * length


def text(random, content, end=None, words=ODD_WORDS):
    """One word or line before `end` is replaced, lost or repeated."""
    head, tail = content[:end], content[len(content) if end is None else end :]
    pattern = random.choice([rb"[\w.+-]+", rb"-?\d[\d.]*", rb"-?\d[\d.]*", rb"[^\n]+\n?"])
    found = random.choice(list(re.finditer(pattern, head)) or [re.match(b"", head)])
    new = random.choice([b"", found[0] * 2] if found[0].endswith(b"\n") else [word.encode() for word in words])
    return head[: found.start()] + new + head[found.end() :] + tail


def text_or_bytes(random, content):
    return (text if random.random() < 0.65 else any_bytes)(random, content)


def json_value(random, content, under=None):
    """One value, below the keys `under` if given, is lost, repeated, scaled or of another type; or else any bytes."""
    if under is None and random.random() < 0.2:
        return any_bytes(random, content)
    root = {"": json.loads(content)}
    parent, key = (root[""], random.choice([name for name in under if name in root[""]])) if under else (root, "")
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < (0.98 if key == "" else 0.85):
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    value, way = parent[key], random.randrange(10)
    if way == 0 and parent is not root:
        del parent[key]
    elif way == 1 and isinstance(parent, list):
        parent.append(value)
    elif way == 2 and type(value) in (int, float):
        parent[key] = value * random.choice([-1, 2, 1000])
    else:
        parent[key] = _HOLE
    return json.dumps(root[""]).replace(json.dumps(_HOLE), random.choice(ODD_JSON)).encode()


def inside_gzip(content, change):
    return gzip.compress(change(gzip.decompress(content)), mtime=0)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zip_bytes(random, content):
    """Mostly in the records that describe the members, which no checksum covers."""
    start = random.choice([0, *(found.start() for found in re.finditer(rb"PK(\x01\x02|\x03\x04|\x05\x06)", content))])
    if random.random() < 0.3:
        return any_bytes(random, content)
    return content[:start] + any_bytes(random, content[start:], within=50)
