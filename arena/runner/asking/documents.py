"""Put one config to work on unlabelled documents."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from arena.core.calls import digest
from arena.core.errors import InputError, unknown
from arena.core.paths import StrPath
from arena.core.spec import listed
from arena.core.text import printable
from arena.core.trial import Trial
from arena.data.documents import Document, read_document, read_folder
from arena.data.search import Index
from arena.models.local.settings import context_tokens
from arena.models.routes import is_hosted, is_local
from arena.report.findings import Findings
from arena.runner.api import read_arguments, wait_for
from arena.runner.asking.inquiry import Inquiry
from arena.runner.contest import Contest
from arena.runner.estimate import confirm_large_run
from arena.runner.plan import Plan, make_plan
from arena.runner.progress import progress_bar
from arena.runner.session import open_session
from arena.scenario.model import Question, Scenario
from arena.scorers.matching import Exact

HOSTED_CONTEXT = 128_000
SERVER_CONTEXT = 32_768
DEBATE_TOKENS = 2048  # of the context, kept for the question, the earlier turns and the reply
BYTES_PER_TOKEN = 3  # few, so that a text which seems to fit does
PASSAGES = 8
LOCAL_PASSAGES = 3  # a model on a CPU takes seconds to read each


def ask_documents(
    scenario: StrPath | Scenario,
    files: StrPath | Sequence[StrPath],
    *,
    config: str | None = None,
    questions: str | Sequence[str] = (),
    context: int | None = None,
    passages: int | None = None,
    **arguments: Any,
) -> Findings:
    """Answer the scenario's checklist, or `questions`, for each file. `arguments` are those of `run_scenario`."""
    scenario, options = read_arguments(scenario, arguments)
    # The scenario's scorers would have no gold to use, and may cost money.
    scenario = scenario.model_copy(update={"only": (_config(scenario, config),), "repeats": 1, "scorers": (Exact(),)})
    checklist = _checklist(scenario, [printable(question) for question in listed(questions)])
    documents = [document for file in listed(files) for document in _read(Path(file).expanduser())]
    models = scenario.models()
    reader = _Reader(min(map(_context, models)) if context is None else context, passages, models)
    inquiries = [reader.open(Inquiry(document, *question)) for document in documents for question in checklist]

    served = [(model, scenario.base_url_of(model)) for model in models]
    home = Path("results", scenario.name, f"ask-{digest(served, sorted({d.text for d in documents}))[:12]}")
    cases = list({inquiry.case.id: inquiry.case for inquiry in inquiries if inquiry.case.material}.values())
    plan = make_plan(scenario, cases, options.model_copy(update={"out": options.out or home}))
    if plan.folder.scenario_file.exists():
        raise InputError(f"{plan.folder.path}: holds a run's scenario.yaml. Choose another --out.")
    return wait_for(_answer(plan, inquiries, reader))


class _Reader:
    """Chooses how much of a document a question is shown."""

    def __init__(self, context: int, passages: int | None, models: list[str]) -> None:
        if min(context, 1 if passages is None else passages) < 1:
            raise InputError("--context and --passages must be above 0")
        self._room = max(context - DEBATE_TOKENS, context // 2) * BYTES_PER_TOKEN
        local = any(map(is_local, models))
        self._passages = passages or (LOCAL_PASSAGES if local else PASSAGES)
        self._index = cache(lambda document: Index([document]))

    def open(self, inquiry: Inquiry) -> Inquiry:
        return inquiry if len(inquiry.document.text.encode()) <= self._room else self._retrieve(inquiry)

    def narrow(self, inquiry: Inquiry) -> Inquiry:
        """Less text, for a model that refused this much. The same inquiry when there is no less."""
        if inquiry.passages is None:
            return self._retrieve(inquiry)
        return replace(inquiry, passages=inquiry.passages[: max(1, len(inquiry.passages) // 2)])

    def _retrieve(self, inquiry: Inquiry) -> Inquiry:
        best = self._index(inquiry.document).search(inquiry.query, self._passages)
        while len(best) > 1 and sum(len(passage.text.encode()) for passage in best) > self._room:
            best.pop()
        return replace(inquiry, passages=tuple(best))


async def _answer(plan: Plan, inquiries: list[Inquiry], reader: _Reader) -> Findings:
    plan.check_ready()
    if plan.cases:
        await confirm_large_run(plan)
    trials: dict[str, Trial] = {}
    async with (
        open_session(plan) as session,
        progress_bar(len(plan.cases), session.spending, shown=plan.options.progress) as bar,
    ):

        def keep(trial: Trial) -> None:
            trials[trial.case] = trial
            bar.update()

        contest = Contest(plan, session.venue, keep)
        await contest.size_votes()
        while cases := {i.case.id: i.case for i in inquiries if i.case.material and i.case.id not in trials}:
            bar.total = len(trials) + len(cases)
            await contest.hold(list(cases.values()), plan.scenario.selected)
            inquiries = [_readable(inquiry, trials, reader) for inquiry in inquiries]
        billed = session.billed
    return Findings(
        scenario=plan.scenario.name,
        config=plan.scenario.selected[0],
        models=list(plan.manifest.models),
        simulated=plan.manifest.simulated,
        folder=plan.folder.path,
        billed=billed,
        answers=[inquiry.finding(trials.get(inquiry.case.id)) for inquiry in inquiries],
    )


def _readable(inquiry: Inquiry, trials: dict[str, Trial], reader: _Reader) -> Inquiry:
    """The inquiry, narrowed until it is not known to overflow the context."""
    trial = trials.get(inquiry.case.id)
    if trial and any((turn.invalid or "").startswith("context_overflow") for turn in trial.turns):
        narrower = reader.narrow(inquiry)
        return inquiry if narrower == inquiry else _readable(narrower, trials, reader)
    return inquiry


def _config(scenario: Scenario, name: str | None) -> str:
    name = name or scenario.default_config or next(iter(scenario.configs))
    if name not in scenario.configs:
        raise InputError(f"--config: {unknown('config', name, scenario.configs)}")
    return name


def _checklist(scenario: Scenario, questions: Sequence[str]) -> list[tuple[str | None, Question]]:
    """A question that is the name of a checklist item stands for that item."""
    if not all(map(str.strip, questions)) or not (questions or scenario.checklist):
        raise InputError(f"{scenario.name}: nothing to ask. Pass --question TEXT, or give the scenario a `checklist`.")
    return [
        (text, scenario.checklist[text]) if text in scenario.checklist else (None, Question(question=text))
        for text in questions or scenario.checklist
    ]


def _read(path: Path) -> list[Document]:
    if path.is_dir():
        return [replace(document, name=printable(path / document.name)) for document in read_folder(path)]
    return [replace(read_document(path), name=printable(path))]


def _context(model: str) -> int:
    """A first guess for all but the embedded model. A model that refuses the text is shown less."""
    if is_local(model):
        return context_tokens()
    return HOSTED_CONTEXT if is_hosted(model) else SERVER_CONTEXT
