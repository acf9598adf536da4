"""Open a run folder and the models for a plan, and close them so that no paid call is lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from arena.core.calls import Completion, Request
from arena.core.errors import InputError
from arena.core.usage import total
from arena.models.client import Client
from arena.models.prices import charged
from arena.models.spending import Spending
from arena.moderator.exchange import Exchange
from arena.moderator.venue import Venue
from arena.runner.plan import Plan
from arena.store.folder import RunFolder
from arena.store.journal import Journal
from arena.store.state import write_state

INTERRUPT_PATIENCE = 2.0  # seconds that Ctrl-C waits for calls in flight


@dataclass(frozen=True)
class Session:
    venue: Venue
    journal: Journal
    spending: Spending


@asynccontextmanager
async def open_session(plan: Plan) -> AsyncIterator[Session]:
    scenario, options = plan.scenario, plan.options
    with _claim(plan.folder) as journal:
        write_state(journal, plan.state)
        billed = total(charged(usage, scenario.prices.get(model)) for model, usage in journal.purchases())
        client = Client(plan.routes, scenario, Spending(billed, options.max_cost, options.max_tokens))
        exchange = Exchange(journal, [plan.recording] if plan.recording else [], replay=bool(options.replay))
        patience = None
        try:
            yield Session(make_venue(plan, exchange, client.create), journal, client.spending)
        except asyncio.CancelledError:
            patience = INTERRUPT_PATIENCE
            raise
        finally:
            client.halt()
            await exchange.settle(patience)
            await client.close()


def make_venue(plan: Plan, exchange: Exchange, create: Callable[[Request, int], Awaitable[Completion]]) -> Venue:
    scenario = plan.scenario
    return Venue(
        exchange, create, scenario.model, plan.manifest.models, scenario.prices, scenario.seed, scenario.reasks
    )


@contextmanager
def _claim(folder: RunFolder) -> Iterator[Journal]:
    ours = [folder.scenario_file, folder.cases_file, folder.trials_file, folder.summary_file, folder.report_file]
    if not folder.journal_file.exists() and (taken := [file.name for file in ours if file.exists()]):
        raise InputError(f"{folder.path}: holds a {taken[0]} that no run wrote there. Choose another --out.")
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / ".lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder.path}: another arena process is running in this folder") from None
    with lock, closing(Journal(folder.journal_file)) as journal:
        yield journal
