"""HTML, Markdown and JUnit XML from templates. Every value is escaped for its format as it goes in."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from lsi_audit.records.report import Result, by_cause
from lsi_audit.reporting import answer, plots, stages, wording

STEP_SUMMARY = 2**20  # bytes that GitHub accepts
NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def render(name: str, **context: Any) -> str:
    markdown = name.endswith(".md")
    text = _environment(markdown).get_template(f"{name}.jinja").render(context)
    if markdown and len(text.encode()) > STEP_SUMMARY:
        kept = text.encode()[: STEP_SUMMARY - 100].decode(errors="ignore").rpartition("\n\n")[0]
        return kept + "\n\nCut short here: report.html has the rest.\n"
    return NOT_XML.sub("\ufffd", text)


@cache
def _environment(markdown: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("lsi_audit.reporting"),
        autoescape=not markdown,
        finalize=_markdown if markdown else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "wording": wording,
        "answer": answer,
        "plots": plots,
        "stages": stages,
        "by_cause": by_cause,
        "cell": _cell,
        "code": _code,
    }
    return environment


def _markdown(value: Any) -> str:
    """Inline text. A word joiner keeps GitHub from making links and mentions out of it."""
    if isinstance(value, Markup):
        return value
    text = re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", " ".join(str(value).split()))
    text = str(escape(text)).replace("&#39;", "'").replace("&#34;", '"')
    return re.sub(r"@|://|(?<=www)\.", "\u2060\\g<0>\u2060", text)


def _code(text: str) -> Markup:
    """An indented block, which no text inside can close."""
    return Markup("\n".join(f"    {line}" for line in text.splitlines()))


def _cell(result: Result) -> tuple[str, str]:
    """A grid cell's class and its text, which says the same without colour."""
    if result.regressed:
        return "fail", "✗"
    if result.status in ("undecided", "unsupported"):
        return result.status, "?" if result.status == "undecided" else "–"
    if result.status == "pass":
        margin = result.margin or 0
        return "near" if margin > 0.5 else "mid" if margin > 0.05 else "far", "✓"
    letter = (result.severity or "fail")[0].upper()
    return "known" if result.status == "known" else result.severity or "fail", letter
