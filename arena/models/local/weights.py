"""Find, download and convert the weights that a `local:` name stands for."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from arena.core.errors import InputError
from arena.core.paths import replacing

CONVERTED = "Q4_0"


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
            from huggingface_hub import model_info

            with self._hub_errors():
                self._revision = str(model_info(self._repo).sha)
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
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                if self._file:
                    self._download([self._file], folder)
                elif not target.exists():
                    self._convert(target)
        if not target.exists():
            raise InputError(f"{self.name}: {self._repo} has no file named {self._file}")
        return target

    def _cache(self) -> Path:
        return (
            Path(os.environ.get("ARENA_CACHE") or user_cache_path("arena")) / "models" / self._repo.replace("/", "--")
        )

    def _convert(self, target: Path) -> None:
        from arena.models.local.convert import check_convertible, convert

        check_convertible(self._download(["config.json", "tokenizer*.json"]), self.name)
        checkpoint = self._download(["model*.safetensors"])
        if not any(checkpoint.glob("model*.safetensors")):
            raise InputError(f"{self.name}: has no safetensors weights. Name a GGUF file: {self.name}/<file>.gguf")
        print(f"Converting {self._repo} to {target} (once).", file=sys.stderr)
        with replacing(target) as scratch:
            convert(checkpoint, scratch)

    def _download(self, patterns: list[str], folder: Path | None = None) -> Path:
        from huggingface_hub import snapshot_download

        with self._hub_errors():
            wanted = {"revision": self._revision, "allow_patterns": patterns, "local_dir": folder}
            files = snapshot_download(self._repo, dry_run=True, **wanted)  # type: ignore[call-overload]
            if (size := sum(file.file_size for file in files if file.will_download)) > 1e7:
                print(f"Downloading {size / 1e9:.2f} GB of {self._repo} (once).", file=sys.stderr)
            return Path(snapshot_download(self._repo, **wanted))  # type: ignore[call-overload]

    @contextmanager
    def _hub_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub client raises its own errors and those of its HTTP library
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(f"{self.name}: cannot download it. Check the name and the connection. {cause}") from error
