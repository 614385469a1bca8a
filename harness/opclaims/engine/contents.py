"""Hash files by their bytes, and make sure that what is loaded is what was hashed."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from opclaims.digests import digest, file_digest
from opclaims.errors import ModelError, OpclaimsError
from opclaims.folders import cache_folder
from opclaims.writing import write_text

_LARGE = 50_000_000  # bytes, from which a file's hash is remembered
_SETTLED = 3e9  # nanoseconds; a file written since may be written again within one tick of a coarse clock


class Contents:
    """`files` is asked again at every check, so that a file which comes or goes is seen."""

    def __init__(self, name: str, files: Callable[[], list[Path]]) -> None:
        self._name, self._files = name, files

    @cached_property
    def digest(self) -> str:
        """The same for the same bytes, wherever they lie and however they came."""
        with self._still():
            return self._hash()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Read the files inside this."""
        with self._still():
            if self.digest != self._hash():
                raise self._changed()
            yield

    def _hash(self) -> str:
        files = self._files()
        with ThreadPoolExecutor() as pool:
            return digest(dict(zip((file.name for file in files), pool.map(_sha256, files), strict=True)))

    @contextmanager
    def _still(self) -> Iterator[None]:
        try:
            before = list(map(_stamp, self._files()))
            yield
            if before != list(map(_stamp, self._files())):
                raise self._changed()
        except OSError as error:
            raise ModelError(f"cannot read {error.filename or self._name}: {error.strerror}") from None

    def _changed(self) -> ModelError:
        return ModelError(
            f"the files of {self._name} changed after this run first read them. "
            "Start again once they are saved, or measure a copy"
        )


def _stamp(path: Path) -> tuple[str, int, int, int, int]:
    """Any write changes it: a program can set the time of modification back, but not that of the inode's change."""
    status = path.stat()
    return str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _sha256(path: Path) -> str:
    *_, size, _, changed = stamp = _stamp(path)
    if size < _LARGE or time.time_ns() - changed < _SETTLED:
        return file_digest(path)
    note = cache_folder() / "digests" / digest(stamp)
    with suppress(OSError):
        if len(known := note.read_text(errors="replace")) == 64:
            return known
    found = file_digest(path)
    with suppress(OpclaimsError):  # a cache that cannot be written is reported where a result needs it
        write_text(note, found)
    return found
