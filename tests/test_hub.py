"""Downloads for `local:` models, from a hub on loopback. No model is started: its weights are not real."""

import asyncio
import hashlib
import signal
import threading
from pathlib import Path

import pytest
from aiohttp import web

from tests.model_server import ModelServer, start_watched

COMMIT = "a" * 40
WEIGHTS = b"not a model " * 200_000
NAME = "local:owner/tiny/tiny.gguf"


class Hub(ModelServer):
    def __init__(self):
        super().__init__()
        self.stall = False
        self.stalled = threading.Event()

    async def _handle(self, request):
        self.calls.append(request)
        if request.path.startswith("/api/models/owner/tiny"):
            return web.json_response({"id": "owner/tiny", "sha": COMMIT, "siblings": [{"rfilename": "tiny.gguf"}]})
        if request.path != f"/owner/tiny/resolve/{COMMIT}/tiny.gguf":
            return web.Response(status=404, headers={"X-Error-Code": "RepoNotFound"})
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(WEIGHTS).hexdigest()}
        if request.method == "HEAD" or not self.stall:
            return web.Response(body=WEIGHTS, headers=headers)
        response = web.StreamResponse(headers=headers | {"Content-Length": str(len(WEIGHTS))})
        await response.prepare(request)
        await response.write(WEIGHTS[:1000])
        self.stalled.set()
        return await asyncio.Future()


@pytest.fixture
def hub():
    with Hub() as running:
        yield running


@pytest.fixture
def start(hub, scenario, tmp_path):
    places = {"HF_ENDPOINT": hub.url.removesuffix("/v1"), "HF_HOME": "hub", "ARENA_CACHE": str(tmp_path / "cache")}
    return lambda *runs: start_watched(hub, *(["run", scenario(), "--model", *r] for r in runs), environment=places)


def test_a_dry_run_downloads_nothing_and_a_wrong_name_is_explained(hub, start):
    wrong = ["local:owner/missing", "local:owner/tiny/tyni.gguf", "local:owner/tiny", "local:no such/../name"]
    child = start([NAME, "--dry-run"], *([name] for name in wrong))
    out, err = child.communicate()
    assert (child.returncode, "Nothing was bought" in out) == (2, True)
    advice = ["no such public model", "Did you mean 'tiny.gguf'?", f"Name a GGUF file: {NAME}", "no such public model"]
    assert [words in line for words, line in zip(advice, err.splitlines(), strict=True)] == [True] * 4
    assert all(request.path.startswith("/api/models/") for request in hub.calls)
    assert not Path("cache").exists() and not Path("results").exists()


def test_an_interrupted_download_leaves_no_model_and_the_next_run_completes_it(hub, start):
    hub.stall = True
    for stop, code in [(signal.SIGINT, 3), (signal.SIGKILL, -9)]:
        child = start([NAME])
        assert hub.stalled.wait(60)
        hub.stalled.clear()
        child.send_signal(stop)
        _, err = child.communicate(timeout=30)
        assert (child.returncode, "Traceback" in err, list(Path("cache").rglob("*.gguf"))) == (code, False, []), err
    hub.stall = False
    _, err = start([NAME]).communicate()
    assert [file.read_bytes() for file in Path("cache").rglob("*") if file.is_file() and file.stat().st_size] == [
        WEIGHTS
    ]
    assert (err.count("Downloading"), "Downloading 2.40MB of owner/tiny (once)." in err) == (1, True)
    assert not any(noise in err for noise in ("Fetching", "dry-run", "CONTACTED"))
    assert all(request.path.startswith(("/api/models/owner/", "/owner/")) for request in hub.calls)
