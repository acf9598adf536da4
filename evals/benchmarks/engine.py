"""How fast the embedded model reads and writes, with each number of slots busy on a contract of its own."""

import argparse
import asyncio
import os
from time import perf_counter

from measure import table

import arena
from arena.core.calls import Request
from arena.models.local.engine import Embedded

WRITTEN = 48


async def speeds(model: str, slots: int, contracts: list[str]) -> list[str]:
    os.environ["ARENA_SLOTS"] = str(slots)
    route = Embedded(model)
    route.identify(None)
    route.start()

    async def each_slot(tokens: int) -> tuple[int, float]:
        """The prompt tokens of all slots, and the seconds until each had written this many."""
        calls = []
        for slot, contract in enumerate(contracts[:slots]):
            request = Request(model, [{"role": "user", "content": contract}])
            body = {"messages": request.messages, "max_tokens": tokens, "ignore_eos": True, "id_slot": slot}
            calls.append(route.post(body, request))
        start = perf_counter()
        replies = await asyncio.gather(*calls)
        return sum(reply.usage.input_tokens or 0 for reply in replies), perf_counter() - start

    read, reading = await each_slot(1)
    _, writing = await each_slot(WRITTEN)  # the prompts are cached by now
    await route.close()
    return [str(slots), f"{read / reading:.0f}", f"{slots * WRITTEN / writing:.0f}"]


if __name__ == "__main__":
    scenario = arena.load_scenario("contract_review")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=scenario.model)
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 4, 8])
    args = parser.parse_args()
    texts = list(dict.fromkeys(case.material for case in scenario.cases))
    rows = (asyncio.run(speeds(args.model, slots, texts)) for slots in args.slots)
    table(["Slots", "Tokens read a second", "Tokens written a second"], rows)
