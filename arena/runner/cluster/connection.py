"""Connect to a Ray cluster, and send it what a worker needs."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arena.core.errors import InputError
from arena.core.roles import Role
from arena.core.spec import Spec, find_all
from arena.core.text import counted
from arena.models.local.settings import threads
from arena.models.route import notify
from arena.models.routes import is_local
from arena.runner.contest import Contest
from arena.runner.options import Options
from arena.runner.plan import Plan

# Hidden files are where keys are kept.
NOT_SENT = [".?*", "__pycache__", "results", "venv", "*.gguf", "*.sqlite*"]
RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would send the whole working folder
    "RAY_gcs_server_port_wait_time_s": "1",  # one attempt to connect, not twenty
    "RAY_py_gcs_connect_timeout_s": "5",
}


@asynccontextmanager
async def open_cluster(plan: Plan) -> AsyncIterator[tuple[Plan, Callable[..., Contest]]]:
    """The plan and the kind of contest to run. Without `--ray`, they are the plain ones."""
    if (address := plan.options.ray) is None:
        yield plan, Contest
        return
    scenario = plan.scenario
    for name, value in RAY_SETTINGS.items():
        os.environ.setdefault(name, value)
    import ray

    from arena.runner.cluster.driver import ClusterContest, Link, OnWorker, Pool
    from arena.runner.cluster.worker import Worker

    if ray.is_initialized():
        raise InputError("this process is already connected to Ray. Call ray.shutdown() first.")
    packed, home = _pack(plan), scenario._library.folder.absolute()
    code = (getattr(spec, "_function", type(spec)) for spec in find_all(Spec, _used(plan)))
    own = any(not str(getattr(it, "__module__", "")).startswith("arena.") for it in code)
    folders = [str(path.relative_to(home)) for path in map(Path, sys.path) if own and path.is_relative_to(home)]
    try:
        # Off the main thread, Ray leaves the handling of signals alone.
        await asyncio.to_thread(_connect, address, {"working_dir": str(home), "excludes": NOT_SENT} if own else {})
        local = {name: OnWorker(name) for name in plan.routes if is_local(name)}
        nodes = [int(cpus) for node in ray.nodes() if node["Alive"] and (cpus := node["Resources"].get("CPU", 0)) >= 1]
        cpus = (threads() or min(nodes, default=1)) if local else 1
        if nodes and cpus > max(nodes):
            raise InputError(f"ARENA_THREADS is {cpus}, but the largest node of {address} has {max(nodes)} CPUs")
        size = min(sum(node // cpus for node in nodes) or 1, len({case.group for case in plan.cases}))
        variables = {name: os.environ[name] for name in ["ARENA_CONTEXT"] if name in os.environ}
        needs = {"num_cpus": cpus, "runtime_env": {"env_vars": variables | {"ARENA_THREADS": str(cpus)}}}
        actor = ray.remote(Worker).options(**needs)

        async def start(started: str) -> Link:
            await (link := Link(actor.remote())).call("open", packed, folders, started)
            return link

        notify(f"Asking Ray for {counted(size, 'worker')} of {counted(cpus, 'CPU')}. The run begins with the first.")
        # An engine caches one document, whereas a provider needs enough trials to fill its slots.
        with closing(Pool(start, size, 1 if local else ceil(scenario.concurrency / size))) as pool:
            yield replace(plan, routes={**plan.routes, **local}), partial(ClusterContest, pool)
    finally:
        ray.shutdown()


def check_cluster(plan: Plan) -> None:
    """Raise InputError if the plan could not run on its cluster. This needs no import of Ray, which is slow."""
    if (address := plan.options.ray) is None:
        return
    if plan.options.rescore:
        raise InputError("--rescore and --ray cannot be used together. To score on the cluster, use --reuse.")
    if people := [role.name for role in find_all(Role, _used(plan)) if role.person]:
        raise InputError(f"the role {people[0]} needs a person, whom a Ray worker cannot ask. Run without --ray.")
    if not find_spec("ray"):
        raise InputError("--ray needs Ray. Install it with: pip install 'debate-arena[ray]'")
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=3).close()  # Ray would try for minutes
    except ValueError:
        raise InputError(f"--ray {address}: give HOST:PORT, ray://HOST:PORT or auto") from None
    except OSError as error:
        raise InputError(f"--ray {address}: cannot be reached ({error}). Check it with `ray status`.") from None


def _used(plan: Plan) -> object:
    scenario = plan.scenario
    names = [*scenario.selected, *(scenario.matches.get(name, name) for name in scenario.selected)]
    return [[scenario.configs[name] for name in names], scenario.scorers]


def _pack(plan: Plan) -> bytes:
    """Without the cases, which go out group by group, or the base URL, which may hold a password."""
    from ray import cloudpickle

    scenario = plan.scenario.model_copy(update={"cases": [], "base_url": None})
    try:
        return cloudpickle.dumps(
            replace(plan, scenario=scenario, cases=[], options=Options(), routes={}, recording=None)
        )
    except Exception as error:
        raise InputError(
            f"the scenario's code cannot be sent to Ray ({error}). Move it to a file of its own."
        ) from None


def _connect(address: str, runtime_env: dict[str, Any]) -> None:
    import ray

    try:
        ray.init(address, runtime_env=runtime_env, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        raise InputError(f"--ray {address}: cannot join that cluster: {error}") from None
