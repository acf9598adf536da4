"""What `arena ask` found, and how it reads in a terminal and as a page."""

import textwrap
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from arena.core.answers import Answer
from arena.core.text import printable, spent
from arena.core.usage import Usage

SIMULATED = "SIMULATED: the mock model's replies are random, and say nothing about these documents."


class PlacedQuote(BaseModel):
    text: str  # in the document's own spelling, when verified
    verified: bool
    page: int | None = None
    line: int | None = None  # for a format without pages

    @property
    def place(self) -> str:
        if not self.verified:
            return "NOT IN THE TEXT"
        return f"page {self.page}" if self.page else f"line {self.line}"


class Finding(BaseModel):
    """One question on one document."""

    file: str
    name: str | None  # in the checklist
    question: str
    status: Literal["ok", "not_found", "invalid", "error"]
    answer: Answer | None = None
    confidence: float | None = None
    quotes: list[PlacedQuote] = []
    objections: list[str] = []  # left standing
    cause: str | None = None  # why it is invalid or an error
    retrieved: bool = False  # passages were read in place of the whole document
    coverage: str | None = None  # what was read, when that was not all
    cost: Usage

    @property
    def headline(self) -> str:
        if self.status == "not_found":
            return "Not found in these passages" if self.retrieved else "Not found in the pages that have text"
        if self.status != "ok":
            return f"No answer ({self.cause})"
        answer = (", ".join(self.answer) or "None") if isinstance(self.answer, list) else str(self.answer)
        return f"{answer} (judging by part of the document)" if self.coverage else answer

    @property
    def details(self) -> list[tuple[str, str]]:
        """Labelled lines, the same in the terminal and on the page."""
        lines = [("Quote", f'"{quote.text}" ({quote.place})') for quote in self.quotes]
        if self.status == "ok" and not any(quote.verified for quote in self.quotes):
            lines.append(("Caution", "No verified quote supports this answer."))
        lines += [("Objection", objection) for objection in self.objections]
        if self.confidence is not None:
            lines.append(("Confidence", f"{self.confidence:.0%}, by the model's own account"))
        if self.coverage:
            lines.append(("Read", self.coverage))
        return [*lines, ("Cost", spent(self.cost))]


class Findings(BaseModel):
    format: int = 1
    scenario: str
    config: str
    models: list[str]
    simulated: bool
    folder: Path
    billed: Usage  # into the folder, across resumes
    answers: list[Finding]

    @property
    def heading(self) -> str:
        return f"{self.scenario}: config {self.config} on {', '.join(self.models)}"

    @property
    def by_file(self) -> dict[str, list[Finding]]:
        files: dict[str, list[Finding]] = {}
        for finding in self.answers:
            files.setdefault(finding.file, []).append(finding)
        return files

    def text(self, width: int = 120) -> str:
        lines = [self.heading, *[SIMULATED] * self.simulated]
        for file, findings in self.by_file.items():
            lines += ["", f"== {file}"]
            for finding in findings:
                lines += ["", *textwrap.wrap(finding.question, width)]
                for label, text in [("Answer", finding.headline), *finding.details]:
                    # Every line is indented, so that no reply can pose as a label.
                    lines += textwrap.wrap(f"  {label:12}{text}", width, subsequent_indent=" " * 14)
        return printable("\n".join([*lines, "", f"Billed into {self.folder}: {spent(self.billed)}"]))

    def html(self) -> str:
        """One file that needs no network and runs no script."""
        from jinja2 import Environment

        template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
        page = Environment(autoescape=True, finalize=printable, trim_blocks=True).from_string(template)
        return page.render(findings=self, warning=SIMULATED, billed=spent(self.billed))
