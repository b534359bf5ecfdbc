"""Storage in a folder. It is written with plain system calls, because a backup needs fsync."""

from __future__ import annotations

import errno
import os
import re
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._batches.batches import Buffer
from .._errors import StorageError
from .direct_io import write_all
from .storage import DeniedError, NotFoundError, Storage, StorageFullError, StoredFile, denied_removal, may_be_ours

_ADVICE = {
    errno.ENOSPC: "The disk is full: free some space, for instance by removing a backup, and run the task again",
    errno.EDQUOT: "The quota is used up: free some space, for instance by removing a backup, and run the task again",
    errno.EACCES: "Give this user access to the folder, or choose another",
    errno.EROFS: "Choose a folder that can be written",
    errno.ENOTDIR: "The storage must be a folder",
    errno.EEXIST: "The storage must be a folder",
}
_KINDS = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), StorageFullError),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), DeniedError),
}
TEMPORARY_FILE = re.compile(r"\.[0-9a-f]{16}\.tmp")
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS)


class FolderStorage(Storage):
    is_folder = True

    def __init__(self, path: str) -> None:
        self._root = Path(path).expanduser().absolute()
        self.location = str(self._root)
        self._unsettled: set[Path] = set()
        self._checked_folders: set[Path] = set()
        self._settling = threading.Lock()

    def read_clock(self) -> float | None:
        # A file without a name leaves no trace, and on a share it is stamped by the server.
        with suppress(OSError), tempfile.TemporaryFile(dir=self._nearest(), prefix=".") as file:
            return os.fstat(file.fileno()).st_mtime
        return None

    def read(self, key: str, position: int, size: int) -> memoryview:
        with self._doing("read", key):
            path = self._path_inside(key)
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                found = os.fstat(file.fileno())
                if not stat.S_ISREG(found.st_mode):
                    raise StorageError(f"{self.describe(key)} is not a plain file")
                file.seek(position)
                return memoryview(file.read(max(0, min(size, found.st_size - position))))

    def stat(self, key: str) -> StoredFile | None:
        with self._doing("read", key), suppress(FileNotFoundError):
            found = self._path(key).stat()
            return StoredFile(key, found.st_size, found.st_mtime)
        return None

    def entries(self, folder: str) -> Iterator[StoredFile]:
        with self._doing("list", folder):
            for child in _children(self._path(folder)):
                if child.is_dir(follow_symlinks=False):
                    yield from self.entries(f"{folder}/{child.name}")
                    continue
                try:
                    found = child.stat()
                except FileNotFoundError:
                    continue
                yield StoredFile(f"{folder}/{child.name}", found.st_size, found.st_mtime)

    def folders(self) -> list[str]:
        with self._doing("list", ""):
            return sorted(child.name for child in _children(self._root) if child.is_dir())

    def write(self, key: str, data: Buffer, *, durable: bool = True) -> None:
        with self._doing("write", key), self._staged(key, data, durable) as (temporary, path):
            temporary.replace(path)

    def touch(self, key: str) -> None:
        with self._doing("write", key):
            path = self._path(key)
            if not path.parent.is_dir():
                self._make_folder(path.parent)
            os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666))

    def add(self, key: str, data: Buffer) -> None:
        with self._doing("write", key), self._staged(key, data, True, sync_folder=False) as (temporary, path):
            temporary.replace(path)
        self._unsettled.add(path.parent)

    def settle(self) -> None:
        # Under the lock, nobody returns while another is still syncing the folder of their files.
        with self._settling, self._doing("write", ""):
            for folder in self._unsettled.copy():
                self._unsettled.discard(folder)
                _sync_folder(folder)

    def create(self, key: str, data: Buffer) -> bool:
        with self._doing("write", key), self._staged(key, data, durable=True) as (temporary, path):
            try:
                os.link(temporary, path)
            except FileExistsError:
                return False
            except OSError as error:
                if error.errno not in _NO_HARD_LINKS:
                    raise
                if path.exists():
                    return False
                temporary.replace(path)
        return True

    def creates_atomically(self, existing_key: str) -> bool:
        link = f"{existing_key}.link"
        try:
            os.link(self._path(existing_key), self._path(link))
        except OSError:
            return False
        self.delete([link])
        return True

    def delete(self, keys: Iterable[str]) -> None:
        parents, denied = set(), {}
        for key in keys:
            path = self._path(key)
            try:
                with self._doing("remove", key):
                    path.unlink(missing_ok=True)
                parents.add(path.parent)
            except DeniedError as error:
                denied[key] = error
        for parent in parents:
            with self._doing("remove", parent.name), suppress(FileNotFoundError):
                _sync_folder(parent)
            if parent.parent != self._root and parent != self._root:
                with suppress(OSError):
                    parent.rmdir()
        if denied:
            raise denied_removal(denied)

    def check_writable(self) -> None:
        with self._doing("write", ""):
            nearest = self._nearest()
            if not nearest.is_dir():
                raise OSError(errno.ENOTDIR, f"{nearest} is not a folder")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise OSError(errno.EACCES, f"{nearest} is not writable")
            disk = os.statvfs(nearest)
            if disk.f_blocks and not disk.f_bfree:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _nearest(self) -> Path:
        """The storage's folder, or the one that it would be made in."""
        return next(path for path in (self._root, *self._root.parents) if os.path.lexists(path))

    def _make_folder(self, folder: Path) -> None:
        if not folder.parent.is_dir():
            self._make_folder(folder.parent)
        folder.mkdir(self._mode_of(folder), exist_ok=True)
        _sync_folder(folder.parent)

    def _mode_of(self, folder: Path) -> int:
        """Keep other users out, also of a folder that was made for us, unless that one is set up for a group."""
        if folder == self._root:
            return 0o700
        if folder.parent != self._root:
            return 0o777
        mode = self._root.stat().st_mode
        return 0o770 if mode & stat.S_IWGRP or not mode & stat.S_IXOTH else 0o700

    def _path(self, key: str) -> Path:
        return self._root / self._checked(key)

    def _path_inside(self, key: str) -> Path:
        path = self._path(key)
        self._require_inside(key, (path, *path.parents[: key.count("/")]), path)
        return path

    def _require_inside(self, key: str, steps: Iterable[Path], path: Path) -> None:
        # Resolving takes a system call for every folder above the storage, and after each a busy thread must wait.
        linked = any(map(os.path.islink, steps))
        if linked and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self._root)):
            raise StorageError(
                f"{self.describe(key)} is behind a link that points outside the storage. Mount the other disk there, "
                "or move the whole storage"
            )

    @contextmanager
    def _staged(
        self, key: str, data: Buffer, durable: bool, *, sync_folder: bool = True
    ) -> Iterator[tuple[Path, Path]]:
        path = self._path(key)
        # What could not be read again is not written. A link in the file's own place is replaced, not followed.
        if path.parent not in self._checked_folders:
            self._require_inside(key, path.parents[: key.count("/")], path.parent)
            self._checked_folders.add(path.parent)
        temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            try:
                _write_file(temporary, data, durable)
            except FileNotFoundError:
                self._make_folder(path.parent)
                _write_file(temporary, data, durable)
            yield temporary, path
        finally:
            temporary.unlink(missing_ok=True)
        if durable and sync_folder:
            _sync_folder(path.parent)

    @contextmanager
    def _doing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if verb == "read" and error.errno == errno.ENOENT:
                raise NotFoundError(f"{self.describe(key)} is missing") from None
            advice = _ADVICE.get(error.errno or 0)
            problem = f"Cannot {verb} {self.describe(key)}: {error.strerror}"
            raise _KINDS.get(error.errno or 0, StorageError)(f"{problem}. {advice}" if advice else problem) from None


def _children(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as children:
            return [child for child in children if may_be_ours(child.name)]
    except FileNotFoundError:
        return []


def _write_file(path: Path, data: Buffer, durable: bool) -> None:
    with path.open("xb", buffering=0) as file:
        write_all(file.fileno(), data)
        if durable:
            os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder, and commit a rename at once instead.
        if error.errno != errno.EINVAL:
            raise
    finally:
        os.close(descriptor)
