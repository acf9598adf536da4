"""The cases, the model and the prefix caches that tokens.py simulates. Every assumption is in this file."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from statistics import NormalDist
from typing import Any

from loopback import CHARS_PER_TOKEN
from measure import ROOT

from arena.models.mock import invent

INVOICES = [json.loads(line) for line in (ROOT / "evals/datasets/invoices.jsonl").read_text("utf-8").splitlines()]
# Characters in a document. 11,000 is about the median of ContractNLI's development set.
MATERIALS = {"short": 0, "contract": 11_000}
ACCURACY = 0.6  # of an answer worked out afresh
FIELDS = {"close": ACCURACY, "clear winner": 0.8}  # the same, given a researcher's deliverable: only `pipeline` has one
KEEPS = 0.7  # how often an agent repeats one of the answers it is shown, unless a review asks for a change
APPROVES = {True: 0.8, False: 0.5}  # a right answer or a step on the way, and a wrong answer
MISTAKES = (1, 1, 1, 2, 3, 4)  # added to the gold, so half of the wrong answers are the same one
# The step and the least length in tokens, and whether each reply schema has a cache of its own.
CACHES = {"hosted": (128, 1024, True), "own server": (16, 16, False)}


def make_case(number: int, length: int) -> dict[str, Any]:
    """A bundled invoice question. As there, three share a document; documents differ from their first line."""
    case = INVOICES[number % len(INVOICES)]
    group = f"{case['group']}-{number // len(INVOICES)}"
    material = f"Account {group}. {case['material']}"
    while len(material) < length:
        material += f"\nClause {len(material)}. Each party shall give the other written notice of any change of terms."
    question = f"Order {number}: {case['question']}"
    return {"id": f"order-{number}", "question": question, "material": material, "gold": case["gold"], "group": group}


@dataclass
class ScriptedModel:
    """Half of the variance in being right is the case's difficulty. Plans and routing are random."""

    seed: int
    briefed_accuracy: float
    asked: Counter[int] = field(default_factory=Counter)

    def __call__(self, prompt: str, schema: Any) -> str:
        task = prompt.rpartition("Question: Order ")[2]
        number = int(task.partition(":")[0])
        self.asked[hash(task)] += 1
        rng = Random(f"{self.seed} {self.asked[hash(task)]} {task}")
        gold = INVOICES[number % len(INVOICES)]["gold"]
        shown = [float(answer) for answer in re.findall(r"; answer (-?[\d.]+)", task)]
        reply = invent(schema, rng)
        if "answer" in reply:
            if shown and 'decision "revise"' not in task.rpartition("; answer ")[2] and rng.random() < KEEPS:
                reply["answer"] = rng.choice(shown[-1:] if ". review" in task else shown)
            else:
                accuracy = self.briefed_accuracy if ". deliverable" in task else ACCURACY
                noise = (Random(f"{self.seed} {number}").gauss() + rng.gauss()) / 2**0.5
                reply["answer"] = gold if noise < NormalDist().inv_cdf(accuracy) else gold + rng.choice(MISTAKES)
            reply["confidence"] = round(rng.uniform(0.65, 1), 2)
        if "objections" in reply:
            approved = rng.random() < APPROVES[not shown or shown[-1] == gold]
            reply |= {"decision": "approve", "score": 8} if approved else {"decision": "revise", "score": 4}
            if shown and "correct_answer" in reply:  # another answer would overrule the decision
                reply["correct_answer"] = shown[-1]
        for subtask in reply.get("subtasks", ()):
            subtask["after"] = None
        # Real replies differ in wording. Equal ones would share calls and prefixes that real ones do not.
        return json.dumps(reply).replace("Simulated", f"{rng.getrandbits(36):09x}")


@dataclass
class PrefixCache:
    """It forgets nothing and serves calls in flight together, so a real cache saves at most this much."""

    step: int
    least: int
    by_schema: bool
    saved: int = 0
    seen: set[int] = field(default_factory=set)

    def read(self, prompt: str, schema: str) -> None:
        for tokens in range(len(prompt) // CHARS_PER_TOKEN // self.step * self.step, self.least - 1, -self.step):
            prefix = hash((self.by_schema and schema, prompt[: tokens * CHARS_PER_TOKEN]))
            if prefix in self.seen:
                self.saved += tokens
                return
            self.seen.add(prefix)
