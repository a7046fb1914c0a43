"""The commands. Each imports its dependencies when it runs, which keeps startup fast."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import offby
from offby.cli.terminal import (
    enable_interrupts,
    print_message,
    print_output,
    render_for_terminal,
    show_progress,
)
from offby.io.output import MODEL_FORMAT, PAGE_FORMAT, require_writable, write_text
from offby.reporting.document import Block, expand_details, render_markdown

if TYPE_CHECKING:
    from offby.api.rendering import RenderedResult

# Destinations that the commands handle themselves. Every other one is a keyword of the API.
_CLI_DESTINATIONS = ("run", "command", "verbose", "json", "markdown", "html", "save", "model")


def run_demo(arguments: Namespace) -> None:
    """Evaluate a model of synthetic laptop sales that does not know about cracked screens."""
    from offby.examples import priced_sales
    from offby.reporting.outlines.evaluation import outline_report
    from offby.results import Note

    with _prepare_run(arguments):
        keywords = _get_keywords(arguments)
        report = offby.evaluate("price", "predicted", data=priced_sales(), id="sale", **keywords)
    evaluation = replace(report.evaluation, notes=(Note("synthetic_data"),))
    report = offby.Report(evaluation)
    _write_page(arguments, report)
    blocks = outline_report(
        report.evaluation, (), "offby evaluate YOUR_FILE.csv --actual COL --predicted COL"
    )
    _print_result(arguments, blocks, report.to_dict)


def run_score(arguments: Namespace) -> None:
    """Compute MAE, MSE, RMSE, R² and bias, in one pass."""
    from offby.api.scoring import compute_scorecard
    from offby.reporting.outlines.scorecard import outline_scorecard
    from offby.reporting.sentences.scorecard import attach_scorecard_text
    from offby.reporting.serialization.scorecard import serialize_scorecard

    with _prepare_run(arguments):
        scorecard = attach_scorecard_text(compute_scorecard(**_get_keywords(arguments)))
    _print_result(arguments, outline_scorecard(scorecard), lambda: serialize_scorecard(scorecard))


def run_evaluate(arguments: Namespace) -> None:
    """Say how far off predictions are, whether that is good, which rows did the damage, and why."""
    from offby.api.coverage_report import CoverageReport
    from offby.reporting.outlines.coverage import outline_coverage_report
    from offby.reporting.outlines.evaluation import outline_evaluation

    with _prepare_run(arguments):
        report = offby.evaluate(**_get_keywords(arguments))
    _write_page(arguments, report)
    if isinstance(report, CoverageReport):
        outline = outline_coverage_report(report.coverage)
    else:
        outline = outline_evaluation(report.evaluation, arguments.command)
    _print_result(arguments, outline, report.to_dict)


def run_compare(arguments: Namespace) -> None:
    """Rank several models, and say which are tied with the best."""
    from offby.reporting.outlines.leaderboard import outline_leaderboard

    with _prepare_run(arguments):
        leaderboard = offby.compare_models(**_get_keywords(arguments))
    _write_page(arguments, leaderboard)
    _print_result(arguments, outline_leaderboard(leaderboard.result), leaderboard.to_dict)


def run_check(arguments: Namespace) -> int:
    """Exit with 1 unless the scores keep within limits.

    The model also fails if it is clearly worse than an --against model, or over --max-worse worse,
    or both in a --by group. With no limit and no such model, it must beat the mean.
    """
    from offby.diagnostics.comparing.limits import parse_limits
    from offby.diagnostics.coverage.gates import CoverageGateResult, separate_band_limits
    from offby.diagnostics.metric_selection import MetricSelection
    from offby.metrics.registry import resolve_metrics
    from offby.reporting.outlines.coverage import outline_coverage_gates
    from offby.reporting.outlines.gates import outline_gates

    keywords = _get_keywords(arguments)
    options = {name: keywords.pop(name) for name in ("max_worse", "must_beat") if name in keywords}
    limits = {
        name: keywords.pop(name) for name in list(keywords) if name.startswith(("max_", "min_"))
    }
    named = resolve_metrics(arguments.metrics)
    point_limits, _ = separate_band_limits(limits, has_quantiles=bool(arguments.quantiles))
    keywords["metrics"] = MetricSelection(
        named, tuple(each.metric for each in parse_limits(point_limits, named))
    )
    keywords["against"] = [*(arguments.against or ()), *(arguments.must_beat or ())]
    keywords["leads"] &= bool(arguments.html)  # only the page shows leads
    with _prepare_run(arguments):
        report = offby.evaluate(**keywords)
    verdict = offby.check(report, **options, **limits)
    _write_page(arguments, verdict)
    if isinstance(verdict.result, CoverageGateResult):
        outline = outline_coverage_gates(verdict.result)
    else:
        outline = outline_gates(verdict.result)
    _print_result(arguments, outline, verdict.to_dict)
    return 0 if verdict else 1


def run_fit(arguments: Namespace) -> None:
    """Fit a linear model, and test it on rows that it has never seen."""
    from offby.reporting.outlines.fit import outline_fit

    with _prepare_run(arguments):
        fit = offby.fit(**_get_keywords(arguments))
    if arguments.save:
        fit.model.save(arguments.save)
        print_message(f"Wrote {arguments.save}")
    _write_page(arguments, fit)
    _print_result(arguments, outline_fit(fit.result, arguments.command), fit.to_dict)


def run_predict(arguments: Namespace) -> None:
    """Copy a table, with a column of a saved model's predictions added."""
    with _prepare_run(arguments):
        notes = offby.load_model(arguments.model).predict_to(**_get_keywords(arguments))
    print_message("\n".join(notes))


def run_learn(arguments: Namespace) -> None:
    """Open a lesson on MAE, MSE, RMSE and R² in the browser.

    With --html it is only written.
    """
    import tempfile
    import webbrowser

    from offby.lesson.page import render_lesson

    path = arguments.html or Path(tempfile.mkdtemp(prefix="offby-"), "lesson.html")
    write_text(path, render_lesson(), file_format=PAGE_FORMAT)
    print_message(f"Wrote {path}")
    if not arguments.html and not webbrowser.open(path.as_uri()):
        print_message("No browser could be started. Open that file in one.")


def _get_keywords(arguments: Namespace) -> dict[str, Any]:
    """Return the options that are keywords of the command's API function."""
    return {name: value for name, value in vars(arguments).items() if name not in _CLI_DESTINATIONS}


@contextmanager
def _prepare_run(arguments: Namespace) -> Iterator[None]:
    """Validate the outputs before any computation, then show progress within the context."""
    options = vars(arguments)
    if options.get("json") and options.get("markdown"):
        raise offby.InputError("Choose one of --json and --markdown.")
    inputs = (
        *options.get("data", ()),
        options.get("join"),
        options.get("history"),
        options.get("reference"),
    )
    input_paths = [Path(name) for name in inputs if name]
    output_paths = [
        require_writable(options[key], input_paths, file_format)
        for key, file_format in (("html", PAGE_FORMAT), ("save", MODEL_FORMAT))
        if options.get(key)
    ]
    if len(set(output_paths)) < len(output_paths):
        raise offby.InputError("--html and --save name one file. Give each its own.")
    enable_interrupts()
    with show_progress():
        yield


def _write_page(arguments: Namespace, result: "RenderedResult") -> None:
    if arguments.html:
        result.to_html(arguments.html)
        print_message(f"Wrote {arguments.html}")


def _print_result(
    arguments: Namespace, blocks: Iterable[Block], serialize: Callable[[], Any]
) -> None:
    if arguments.json:
        text = json.dumps(serialize(), indent=2, allow_nan=False)
    else:
        blocks = expand_details(blocks, verbose=arguments.verbose)
        text = render_markdown(blocks) if arguments.markdown else render_for_terminal(blocks)
    print_output(text, is_document=arguments.markdown)
