"""Everything that is checked and settled before a call is bought."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from arena.core.calls import digest
from arena.core.errors import InputError
from arena.core.paths import locate
from arena.core.spec import find_all
from arena.core.stops import StopRule
from arena.core.task import Case
from arena.models.client import CallSettings
from arena.models.prices import Price
from arena.models.route import Route, notify
from arena.models.routes import open_route, sends_key
from arena.moderator.person import check_people
from arena.moderator.prompts import WORDING
from arena.runner.options import Options
from arena.scenario.model import Scenario
from arena.store.folder import RunFolder
from arena.store.manifest import Manifest
from arena.store.recording import Recording
from arena.store.state import RunState, read_state


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    cases: list[Case]
    options: Options
    routes: Mapping[str, Route]  # none in a replay
    recording: Recording | None
    manifest: Manifest
    state: RunState
    folder: RunFolder

    def price(self, model: str) -> Price | None:
        return self.scenario.prices.get(model) or (self.routes[model].price if model in self.routes else None)

    def check_ready(self) -> None:
        """Raise InputError if a model could not be called, or a dollar limit could not be kept."""
        if not self.options.replay:
            held = [] if self.options.rescore else [self.scenario.configs[name] for name in self.scenario.selected]
            check_people([held, self.scenario.scorers])
        for route in self.routes.values():
            if route.base_url and not self.options.trust_base_url and sends_key(route):
                raise InputError(
                    f"the scenario's base_url would send your key for {route.name} to {_public(route.base_url)}. "
                    "If you trust that address, pass --trust-base-url (in Python, trust_base_url=True)."
                )
            route.check()
        if self.options.max_cost is not None:
            self._check_priced("--max-cost", self.routes)
        for name, config in self.scenario.configs.items():
            if any(rule.max_cost for rule in find_all(StopRule, config)):
                self._check_priced(f"configs.{name}: max_cost", self.scenario.models(config))

    def _check_priced(self, limit: str, models: Iterable[str]) -> None:
        for model in models:
            if model in self.routes and self.price(model) is None:
                raise InputError(
                    f"{limit} needs a price for {model}. Limit tokens instead, or give dollars per million "
                    f"tokens in the scenario: prices: {{{model!r}: {{input: 0.5, output: 1.5}}}}"
                )


def make_plan(scenario: Scenario, cases: list[Case], options: Options, available: int | None = None) -> Plan:
    """Reads files, and may ask the model hub for a revision. Writes nothing."""
    if options.replay and options.reuse:
        raise InputError("--replay and --reuse cannot be used together")
    source = options.replay or options.reuse
    recording = Recording(RunFolder(locate(source))) if source else None
    names = scenario.models(scenario.scorers) if options.rescore else scenario.models()
    routes = {
        name: open_route(name, scenario.base_url_of(name), scenario.contexts.get(name))
        for name in names
        if not options.replay
    }
    endpoints = {name: digest(_public(url)) for name in routes if (url := scenario.base_url_of(name))}

    pins: dict[str, str] = {}
    for place, earlier in [(source, recording and recording.manifest), (options.out, read_state(options.out))]:
        if earlier:
            pins |= earlier.models
            moved = [
                name for name in routes if name in earlier.models and earlier.endpoints.get(name) != endpoints.get(name)
            ]
            if moved and not options.same_model:
                raise InputError(
                    f"{place}: recorded {moved[0]} at another base URL, which may have served another model. "
                    "If the model is the same, pass --same-model."
                )
    models = {name: routes[name].identify(pins.get(name)) if routes else pins.get(name, name) for name in names}
    if options.replay and recording:
        endpoints = recording.manifest.endpoints

    manifest = Manifest(
        versions={name: version(name) for name in ("debate-arena", "instructor", "litellm", "pydantic", "xllamacpp")},
        data_hash=digest(sorted(case.identity() for case in cases)),
        cases=len(cases),
        cases_available=available or len(cases),
        scorers={scorer.label: scorer.identity() for scorer in scenario.scorers},
        models=models,
        endpoints=endpoints,
        simulated="mock" in names,
        prompts=WORDING,
    )
    settings = scenario.model_dump(mode="json", exclude={*CallSettings.model_fields, "base_url"})
    fingerprint = digest(settings, manifest.data_hash, models, endpoints, options.race, bool(options.replay))
    state = RunState(fingerprint=fingerprint, models=models, endpoints=endpoints)
    folder = RunFolder(options.out or _default_folder(scenario.name, fingerprint))
    return Plan(scenario, cases, options, routes, recording, manifest, state, folder)


def resolved(scenario: Scenario, manifest: Manifest) -> dict[str, Any]:
    """The scenario as a run folder holds it: every role written out, and no secret."""
    data = scenario.model_dump(mode="json", exclude={"roles", "only"})
    data["configs"] = {name: data["configs"][name] for name in scenario.selected}
    data["base_url"] = scenario.base_url and _public(scenario.base_url)
    return {"name": scenario.name} | data | {"resolved": manifest.model_dump(mode="json")}


def _public(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _default_folder(name: str, fingerprint: str) -> Path:
    """The latest unfinished run of the same resolved scenario, or else a new folder."""
    home = Path("results", name)
    for path in sorted(home.glob("*"), reverse=True):
        try:
            state = read_state(path)
        except InputError:
            notify(f"Passing over {path}, whose journal cannot be read.")
            continue
        if state and state.fingerprint == fingerprint and not state.finished:
            return path
    fresh = home / datetime.now().strftime("%Y%m%d-%H%M%S")
    return fresh.with_name(f"{fresh.name}-{os.urandom(2).hex()}") if fresh.exists() else fresh
