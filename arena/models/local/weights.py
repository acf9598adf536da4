"""Find, download and convert the weights that a `local:` name stands for."""

import fnmatch
import hashlib
import os
import shutil
from functools import partial
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from arena.core.errors import InputError, unknown
from arena.core.paths import replacing
from arena.models.local import hub
from arena.models.route import notify

CONVERTED = "Q4_0"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")


class Weights:
    """`local:<path>.gguf`, `local:<hub repo>/<file>.gguf` or `local:<hub repo>`."""

    def __init__(self, name: str) -> None:
        self.name = name
        source = name.removeprefix("local:")
        parts = source.split("/", 2)
        self._path = Path(source).expanduser()
        self._repo, self._file = "/".join(parts[:2]), "".join(parts[2:])
        self._on_disk = source.endswith(".gguf") and (
            self._path.exists() or not self._file or source.startswith((".", "/", "~"))
        )
        self._revision = ""

    def identify(self, pinned: str | None) -> str:
        """The name with its revision and quantisation. Once the weights are cached, this needs no network."""
        if self._on_disk:
            if not self._path.is_file():
                raise InputError(f"{self.name}: there is no such file")
            with self._path.open("rb") as file:
                return f"local:gguf@{hashlib.file_digest(file, 'sha256').hexdigest()[:40]}"
        if pinned:
            self._revision = pinned.rpartition("@")[2].partition(":")[0]
        elif cached := sorted(self._cache().glob(f"*/{self._file or CONVERTED + '.gguf'}"), key=os.path.getmtime):
            self._revision = cached[-1].relative_to(self._cache()).parts[0]
        else:
            self._revision, files = hub.look_up(self.name, self._repo)
            self._wanted(files)
        if not self._revision.isalnum():
            raise InputError(f"{self.name}: {self._revision!r} is not a revision")
        return f"{self.name}@{self._revision}{'' if self._file else ':' + CONVERTED}"

    def fetch(self) -> Path:
        """The GGUF file, downloaded and converted if this is its first use."""
        if self._on_disk:
            return self._path
        folder = self._cache() / self._revision
        target = folder / (self._file or f"{CONVERTED}.gguf")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with hub.interruptible(), FileLock(folder / ".lock"):
                if not target.exists():  # another process may have held the lock
                    self._make(target, folder / ".download")
        return target

    def _cache(self) -> Path:
        return (
            Path(os.environ.get("ARENA_CACHE") or user_cache_path("arena")) / "models" / self._repo.replace("/", "--")
        )

    def _wanted(self, files: list[str]) -> list[str]:
        """Which of the repository's files hold the weights."""
        ggufs = [file for file in files if file.endswith(".gguf")]
        if self._file and self._file not in ggufs:
            raise InputError(f"{self.name}: the repository has {unknown('GGUF file', self._file, ggufs)}")
        if not (wanted := [self._file] if self._file else fnmatch.filter(files, "model*.safetensors")):
            example = ggufs[0] if ggufs else "<file>.gguf"
            raise InputError(f"{self.name}: has no safetensors weights. Name a GGUF file: {self.name}/{example}")
        return wanted

    def _make(self, target: Path, downloads: Path) -> None:
        _, files = hub.look_up(self.name, self._repo, self._revision)
        download = partial(hub.download, self.name, self._repo, self._revision, downloads)
        if self._file:
            download(self._wanted(files))
            (downloads / self._file).replace(target)
        else:
            from arena.models.local.convert import check_convertible, convert

            download([file for file in files if file in SETTINGS], quietly=True)
            check_convertible(downloads, self.name)
            download(self._wanted(files))
            notify(f"Converting {self._repo} to {target} (once).")
            with replacing(target) as scratch:
                convert(downloads, scratch)
        shutil.rmtree(downloads)
