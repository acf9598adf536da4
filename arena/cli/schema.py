"""`arena schema`"""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and start a scenario with the line: # yaml-language-server: $schema=PATH"


def main(args: argparse.Namespace) -> int:
    from arena.scenario.schema import scenario_schema

    print(json.dumps(scenario_schema(), indent=1))
    return 0
