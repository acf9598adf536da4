"""The progress bar."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager

from tqdm import tqdm

from arena.core.text import spent
from arena.core.trial import Trial
from arena.models.spending import Spending


@asynccontextmanager
async def progress_bar(trials: int, spending: Spending, *, shown: bool) -> AsyncIterator[tqdm]:
    """Counts trials. It also ticks between them, since one trial on a slow model can take a minute."""
    interval = 0.5 if sys.stderr.isatty() else 30  # a log needs few lines
    layout = "{percentage:3.0f}%|{bar}| {n}/{total} trials [{elapsed}, {remaining} left]{postfix}"
    with tqdm(
        total=trials, bar_format=layout, mininterval=interval, delay=interval, smoothing=0, disable=not shown
    ) as bar:

        async def tick() -> None:
            while True:
                await asyncio.sleep(interval)
                bar.set_postfix_str(spent(spending.billed))

        ticker = asyncio.create_task(tick())
        try:
            yield bar
        finally:
            ticker.cancel()
            bar.set_postfix_str(spent(spending.billed), refresh=False)


def counter(bar: tqdm, configs: Collection[str]) -> Callable[[Trial], None]:
    """Counts each trial once. A pilot holds some of them early, and the run then finds their calls in the journal."""
    counted: set[tuple[str, str, int]] = set()

    def count(trial: Trial) -> None:
        if trial.config in configs and (cell := (trial.config, trial.case, trial.repeat)) not in counted:
            counted.add(cell)
            bar.update()

    return count
