"""What the peers' scripts have in common. Each is run as: SCRIPT TASKS_FILE BASE_URL CONCURRENCY OUT_FOLDER."""

import json
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

TASKS = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
BASE_URL, CONCURRENCY, OUT = sys.argv[2], int(sys.argv[3]), sys.argv[4]
MODEL = "gpt-4o-mini"
SOLVER = "Answer the question. Rely on the material where there is any. Do not invent facts."
CRITIC = "You are the critic. Check whether the draft's answer is right. Object only to real faults."
REVISER = f"{SOLVER} The draft is yours. Answer again: change it only where the review is right."
JUDGE = "You are the judge. Weigh the earlier turns against the evidence and decide."


class Verdict(BaseModel):
    reasons: str
    answer: Literal["yes", "no"]
    confidence: float


def prompt(task: dict, *turns: str) -> str:
    return "\n\n".join([task["material"], task["question"], *turns])
