"""Measure what stopping a vote early saves and loses: python evals/benchmarks/early_stopping.py SAMPLES.json.

The file is CRUXEval's sample_scored_codellama-7b_temp0.2_output.json. Its recorded samples stand in for a model
under the real `vote` protocol. They are stored with equal answers together, so each pass shuffles them.
"""

import asyncio
import json
import sys
from pathlib import Path
from random import Random

import numpy as np

from arena import Draft, Role, Task, Turn
from arena.protocols.vote import Vote

SAMPLES = 10
LEADS = (2, 3, 4)
PASSES = 20


class Recorded:
    """A moderator whose agent gives one item's recorded answers, in order."""

    def __init__(self, ballots, seed):
        self.ballots, self.asked, self.rng = ballots, 0, Random(seed)

    async def ask(self, seat, task, speaker):
        self.asked += 1
        return self.ballots[self.asked - 1]

    async def gather(self, branches, start):
        return [await branch for branch in branches]

    def stop(self, reason):
        pass


def read_items(path):
    """Each item's ballots, and whether each answer is right. An answer is numbered, since its case matters."""
    data = json.loads(Path(path).read_text(encoding="utf-8"))
    for name, texts in sorted(data["raw_generations"].items()):
        answers = [texts.index(text) for text in texts]
        ballots = [Turn("solver", "draft", Draft(answer=answer, confidence=1)) for answer in answers]
        yield ballots, data["raw_scored_generations"][name]


async def measure(items, passes=PASSES, **settings):
    """Each vote's winner, whether it is right, and the samples it took. Every vote meets the same shuffles."""
    vote, rng, results = Vote(agent=Role(duty="Answer."), **settings), Random(0), []
    for ballots, right in items * passes:
        moderator = Recorded(rng.sample(ballots, len(ballots)), rng.random())
        winner = await vote.run(moderator, Task("What does the function return?", answer="number"))
        results.append((winner.answer, right[winner.answer], moderator.asked))
    return np.array(results).T


async def main(path):
    items = list(read_items(path))
    votes = {f"samples: {count}": {"samples": count} for count in (SAMPLES, 5, 3, 1)}
    votes |= {f"stop_at_lead: {lead}": {"samples": SAMPLES, "stop_at_lead": lead} for lead in LEADS}
    results = {name: await measure(items, **settings) for name, settings in votes.items()}
    full_winners, full_right, _ = results[f"samples: {SAMPLES}"]
    print(f"{len(items)} items, {PASSES} shuffles")
    print(f"{'vote':18}{'samples':>8}{'accuracy':>10}{'points':>8}{'same winner':>13}")
    for name, (winners, right, samples) in results.items():
        points, same = (right - full_right).mean() * 100, (winners == full_winners).mean()
        print(f"{name:18}{samples.mean():8.2f}{right.mean():10.2%}{points:+8.2f}{same:13.1%}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
