"""A scores table for the majority-label baseline on a ContractNLI run's cases, for `arena compare`.

Each statement is given the label that it most often has in the other documents. No document is read.
"""

import argparse
import csv
import sys
from collections import Counter
from pathlib import Path

import arena
from arena.store.folder import RunFolder

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("--data", type=Path, default="data/contractnli/dev.json")
    args = parser.parse_args()
    labelled = arena.load_scenario("contractnli", {"dataset.path": str(args.data.absolute())}).cases
    table = csv.writer(sys.stdout)
    table.writerow(["config", "case", "group", "answer", "score", "tokens"])
    for case in RunFolder(args.run).cases.values():
        labels = Counter(str(c.gold) for c in labelled if c.question == case.question and c.group != case.group)
        [(label, _)] = labels.most_common(1)
        table.writerow(["majority", case.id, case.group, label, int(label == case.gold), 0])
