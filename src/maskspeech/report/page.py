"""What every HTML report is made of: one template base, inline figures and tables.

A report's template extends `base.html` and uses the macros of `parts.html`. All text is escaped.
"""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maskspeech.errors import UsageError, require_extra
from maskspeech.storage import check_writable, write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLEAR_COLOUR, MASK_COLOUR, INK = "#0072b2", "#d55e00", "#333333"  # distinct to colour-blind eyes too
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a user's name is text
    "svg.hashsalt": "maskspeech",  # the same figure gives the same bytes
}


@dataclass(frozen=True)
class Picture:
    source: str  # a data URI
    caption: str
    wide: bool


def require_reports() -> None:
    require_extra("analysis", "jinja2", "matplotlib")


def check_report_path(path: Path) -> None:
    """Before the work, and so that a slip cannot replace a recording, a manifest or a model."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report needs a name that ends in .html, not {path}")
    require_reports()
    check_writable(path)


def picture(draw: Callable[["Axes"], None], caption: str, wide: bool = False) -> Picture:
    """A figure of half the page's width, or all of it, whose axes `draw` fills."""
    require_reports()
    import matplotlib.style
    from matplotlib.figure import Figure

    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such names in full
        figure = Figure(figsize=(9, 3.4) if wide else (4.4, 3.6), layout="constrained")
        draw(figure.subplots())
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}", caption, wide)


def write_page(path: Path, template: str, title: str, **context: object) -> None:
    require_reports()
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("maskspeech.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, environment.get_template(template).render(title=title, **context))
