"""Render the lesson."""

from offby.lesson.content import build_template_context
from offby.lesson.formatting import format_equation, format_euros, format_rounded_r2
from offby.reporting.html.templating import create_environment


def render_lesson() -> str:
    """Return the lesson as one self-contained HTML page."""
    environment = create_environment("offby.lesson")
    environment.filters.update(
        format_equation=format_equation,
        format_euros=format_euros,
        format_rounded_r2=format_rounded_r2,
    )
    return environment.get_template("lesson.html").render(build_template_context())
