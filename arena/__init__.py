"""Find which agent architecture is worth its tokens on your task, and whether a change made it worse.

Names are imported on first use, so that `import arena` and `arena --help` stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.analysis.audit import Audit as Audit
    from arena.analysis.baseline import save_baseline as save_baseline
    from arena.analysis.gate import GateResult as GateResult
    from arena.analysis.gate import assert_no_regression as assert_no_regression
    from arena.analysis.gate import gate as gate
    from arena.analysis.model import Summary as Summary
    from arena.analysis.sources import compare as compare
    from arena.core.errors import ArenaError as ArenaError
    from arena.core.replies import Draft as Draft
    from arena.core.replies import Reply as Reply
    from arena.core.replies import Review as Review
    from arena.core.replies import Verdict as Verdict
    from arena.core.roles import Role as Role
    from arena.core.stops import StopRule as StopRule
    from arena.core.task import Case as Case
    from arena.core.task import Task as Task
    from arena.core.tools import ToolError as ToolError
    from arena.core.trial import Trial as Trial
    from arena.core.turns import Turn as Turn
    from arena.core.usage import Usage as Usage
    from arena.moderator.moderator import Moderator as Moderator
    from arena.moderator.protocol import Protocol as Protocol
    from arena.moderator.protocol import Seat as Seat
    from arena.report.page import make_report as make_report
    from arena.runner.api import estimate_scenario as estimate_scenario
    from arena.runner.api import run_scenario as run_scenario
    from arena.runner.api import run_scenario_async as run_scenario_async
    from arena.runner.asking.documents import ask_documents as ask_documents
    from arena.runner.audit import audit_judge as audit_judge
    from arena.runner.run import Run as Run
    from arena.scenario.load import load_scenario as load_scenario
    from arena.scenario.model import Scenario as Scenario

_HOMES = {
    "analysis.audit": ["Audit"],
    "analysis.baseline": ["save_baseline"],
    "analysis.gate": ["GateResult", "assert_no_regression", "gate"],
    "analysis.model": ["Summary"],
    "analysis.sources": ["compare"],
    "runner.asking.documents": ["ask_documents"],
    "runner.audit": ["audit_judge"],
    "core.errors": ["ArenaError"],
    "core.replies": ["Draft", "Reply", "Review", "Verdict"],
    "core.roles": ["Role"],
    "core.stops": ["StopRule"],
    "core.task": ["Case", "Task"],
    "core.tools": ["ToolError"],
    "core.trial": ["Trial"],
    "core.turns": ["Turn"],
    "core.usage": ["Usage"],
    "moderator.moderator": ["Moderator"],
    "moderator.protocol": ["Protocol", "Seat"],
    "report.page": ["make_report"],
    "runner.api": ["estimate_scenario", "run_scenario", "run_scenario_async"],
    "runner.run": ["Run"],
    "scenario.load": ["load_scenario"],
    "scenario.model": ["Scenario"],
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"arena.{home}"), name)
    raise AttributeError(f"module 'arena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
