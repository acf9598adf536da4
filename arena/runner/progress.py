"""The progress bar."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tqdm import tqdm

from arena.core.text import spent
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
