"""`python -m arena.run SCENARIO` is `arena run SCENARIO`."""

import sys

from arena.cli.main import program

if __name__ == "__main__":
    sys.argv.insert(1, "run")
    program()
