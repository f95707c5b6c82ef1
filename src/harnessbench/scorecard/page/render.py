"""Runs in, one HTML file out."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harnessbench.core.records import Run, RunInfo
from harnessbench.gate.result import GateResult
from harnessbench.scorecard.joining import distinct, join
from harnessbench.scorecard.page import formats
from harnessbench.scorecard.page.exhibits import Exhibits
from harnessbench.scorecard.page.section import sections

_STYLES = ("base.css", "figures.css", "trials.css")
_SCRIPTS = ("dom.js", "controls.js", "lists.js", "context.js", "viewer.js", "start.js")


def render_page(runs: Sequence[Run], *, gate: GateResult | None, private_view: bool) -> str:
    exhibits = Exhibits()
    made = sections(join(runs), exhibits, private_view)
    style, script = _assets(_STYLES), _assets(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    return (
        _templates()
        .get_template("page.html")
        .render(
            sections=made,
            runs=distinct(runs),
            gate=gate,
            private=any(cell.private for run in runs for cell in run.cells),
            private_view=private_view,
            packed=exhibits.pack([section.data for section in made]),
            policy=policy,
            style=Markup(style),
            script=Markup(script),
        )
    )


def compile_templates() -> None:
    for name in _templates().list_templates():
        _templates().get_template(name)


def _assets(names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _spend(info: RunInfo) -> str:
    paid = [model for model in info.models.values() if not model.embedded]
    if all(model.priced for model in paid):
        return formats.dollars(info.spent.cost)
    return f"{formats.dollars(info.spent.cost)} or more" if info.spent.cost else "No price is known"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "bracketed": re.compile(r"(\([^()]*\))").split,
        "duration": formats.duration,
        "moment": formats.moment,
        "number": formats.number,
        "spend": _spend,
        "words": formats.words,
    }
    return environment
