"""Files on disk under a key, written once however many processes want them."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from opclaims.digests import file_digest
from opclaims.errors import OpclaimsError
from opclaims.writing import replacing, write_text


class Cache:
    """With `only_from`, the name of a run, entries that other runs wrote are made again."""

    def __init__(self, folder: Path, only_from: str = "") -> None:
        self._folder, self._only_from = folder, only_from

    def fetch(self, name: str, make: Callable[[], Callable[[Path], object]], wait: bool = True) -> Path:
        """The entry's file. If it is missing or damaged, `make` computes it and returns the function that saves it.

        If another process is at work on it, this one waits, or else raises TimeoutError.
        """
        path, seal = self._folder / name, self._folder / f"{name}.seal"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._folder / f"{name}.lock").acquire(blocking=wait)
        except Timeout:
            raise
        except OSError as error:
            raise OpclaimsError(f"cannot use the cache at {self._folder}: {error.strerror}") from None
        with lock:
            if not self._is_sound(path, seal):
                save = make()
                with replacing(path) as draft:
                    save(draft)
                write_text(seal, f"{file_digest(path)} {self._only_from}")
        return path

    def _is_sound(self, path: Path, seal: Path) -> bool:
        try:
            checksum, _, run = seal.read_text(errors="replace").partition(" ")
            return self._only_from in ("", run) and checksum == file_digest(path)
        except FileNotFoundError:
            return False
