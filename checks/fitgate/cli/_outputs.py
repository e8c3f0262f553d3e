"""The report files that `run` and `report` write."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from fitgate.errors import InputError
from fitgate.reports.rows import is_rows_file, require_known_format, write_rows
from fitgate.reports.writing import has_content, is_stream, refuse_inputs, write_text

if TYPE_CHECKING:
    from fitgate.verdict.measurement import Rows
    from fitgate.verdict.records import Report

JsonFile = Annotated[Path | None, typer.Option("--json", help="Write the result file here.")]
JunitFile = Annotated[Path | None, typer.Option("--junit", help="Write JUnit XML here.")]
MarkdownFile = Annotated[
    Path | None, typer.Option("--markdown", help="Write a pull request comment here.")
]
HtmlFile = Annotated[Path | None, typer.Option("--html", help="Write the full report here.")]
RowsFile = Annotated[
    Path | None, typer.Option("--rows", help="Write every offending row here, as CSV or Parquet.")
]
SinceFile = Annotated[
    Path | None, typer.Option("--since", help="Show what changed since this result file.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every finding.")]

_FLAGS = ("--json", "--junit", "--markdown", "--html", "--rows")
_REPORT_OPENING = re.compile(
    r'\{\n "format": (\d+|"comparison \d+"),\n "verdict": "(pass|fail|error)",\n "name": '
    r'|<\?xml [^>]*>\n<testsuites name="fitgate"'
    r"|## (✅|❌|⛔) fitgate( .*)?: (PASS|FAIL|ERROR)( \(.*\))?\n"
    r'|<!doctype html>\n(<.*>\n){3}<meta name="generator" content="fitgate">'
)


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    rows: Path | None = None
    offenders: list[tuple[str, "Rows"]] = field(default_factory=list)
    """Filled by the run with what the checks offer for `rows`."""

    def _files(self) -> list[Path]:
        given = (self.json, self.junit, self.markdown, self.html, self.rows)
        return [path for path in given if path and not is_stream(path)]

    def claim(self, keep: Iterable[Path] = ()) -> None:
        """Remove earlier reports, so that a run which never ends leaves no old pass behind.

        Any other file with content is refused, and so are those in `keep`.
        """
        files, keep = self._files(), list(keep)
        _remove_reports(files, keep)
        self.refuse_inputs(keep)
        if self.rows:
            require_known_format(self.rows)
        targets = [path.resolve() for path in files]
        for path, target in zip(files, targets, strict=True):
            if targets.count(target) > 1:
                raise InputError(f"{path} is named for two reports. Give each its own file.")
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a file for the report.")
            if has_content(path):
                raise InputError(
                    f"{path} exists and is not a fitgate report, so it is left alone. "
                    "Write the report elsewhere, or delete that file."
                )

    def refuse_inputs(self, inputs: Iterable[Path]) -> None:
        refuse_inputs(self._files(), inputs)

    def write(self, report: "Report", earlier: "Report | None") -> None:
        if self.json:
            write_text(self.json, report.to_json())
        if self.junit:
            from fitgate.reports.junit import to_junit

            write_text(self.junit, to_junit(report))
        if self.markdown:
            from fitgate.reports.markdown import to_markdown

            write_text(self.markdown, to_markdown(report, earlier))
        if self.html:
            from fitgate.reports.html import to_html

            write_text(self.html, to_html(report, earlier))
        if self.rows:
            write_rows(self.rows, report, self.offenders)


class WritesReports(TyperCommand):
    """A command whose earlier reports are removed even when its arguments cannot be parsed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [part for arg in args for part in (arg.split("=", 1) if arg[:2] == "--" else [arg])]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 0):  # `--help` ends here too
                pairs = list(zip(["", *words], words, strict=False))
                outputs = [Path(word) for flag, word in pairs if flag in _FLAGS]
                others = [Path(word) for flag, word in pairs if flag not in _FLAGS]
                with contextlib.suppress(OSError):
                    _remove_reports(outputs, keep=others)
            raise


def _remove_reports(paths: Iterable[Path], keep: Iterable[Path]) -> None:
    kept = {path.resolve() for path in keep}
    for path in paths:
        if not is_stream(path) and path.resolve() not in kept and _is_report(path):
            path.resolve().unlink(missing_ok=True)


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() in (".csv", ".parquet") and is_rows_file(path):
        return True
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(_REPORT_OPENING.match(file.read(10_000)))
