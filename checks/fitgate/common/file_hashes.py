"""The SHA-256 of files, which can be begun before anything asks for it."""

import hashlib
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path

from fitgate.common.memo import Memo
from fitgate.common.parallel import in_background

_HASHED_BYTES = 2**22

_BEGUN: dict[Hashable, Callable[[], str]] = {}
"""Each serves one request, and only if the file is still as it was."""


def begin_hashing(paths: Iterable[Path]) -> None:
    """If there is a core to spare. Pipes are left alone, as reading one would use it up."""
    hashes = Memo()
    begun = {
        _version(path): partial(hashes.get, path, partial(_read_through, path))
        for path in filter(Path.is_file, paths)
    }
    _BEGUN.update(begun)
    in_background(lambda: [each() for each in begun.values()])


def file_hash(path: Path) -> str:
    begun = _BEGUN.pop(_version(path), None)
    return begun() if begun else _read_through(path)


def _version(path: Path) -> Hashable:
    found = path.stat()
    return path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _read_through(path: Path) -> str:
    # In large pieces, as it runs beside other work and each piece waits for the interpreter.
    digest, piece = hashlib.sha256(), memoryview(bytearray(_HASHED_BYTES))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(piece):
            digest.update(piece[:size])
    return digest.hexdigest()
