"""The definition of every option. An option's destination is its keyword in the Python API."""

import argparse
import csv
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from offby.metrics.registry import list_metric_names

OptionSpec = dict[str, Any]  # keyword arguments of `ArgumentParser.add_argument`


def _define_value(metavar: str, help: str, **spec: Any) -> OptionSpec:
    return {"metavar": metavar, "help": help, **spec}


def _define_switch(help: str, **spec: Any) -> OptionSpec:
    return {"action": "store_true", "help": help, **spec}


def _define_negation(keyword: str, help: str) -> OptionSpec:
    return {"action": "store_false", "dest": keyword, "help": help}


def define_limit(help: str) -> OptionSpec:
    """Define an option that takes a number or a percentage, and is absent unless it is given."""
    return _define_value("X", help, type=_parse_limit, default=argparse.SUPPRESS)


def _parse_limit(text: str) -> float | str:
    """Return an integer or a float if possible. `check` validates the result."""
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return text


def _parse_folds(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _parse_names(text: str) -> list[str]:
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row if name.strip()]


class _StoreLevel(argparse.Action):
    """Collects arguments of the form LEVEL=COLUMNS in a dictionary."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        text, _, columns = values.partition("=")
        is_interval = self.dest == "prediction_intervals"
        names = _parse_names(columns) if is_interval else [columns]
        try:
            level = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            level = None
        if level is None or not columns or len(names) != 1 + is_interval:
            parser.error(f"{option_string} takes the form {self.metavar}, not {values!r}.")
        if level in (levels := getattr(namespace, self.dest) or {}):
            parser.error(f"{option_string} was given twice for the level {text}. Pass it once.")
        setattr(namespace, self.dest, levels | {level: names if is_interval else columns})


# Options by the title of their group in the help text.
OPTION_GROUPS: dict[str, dict[str, OptionSpec]] = {
    "input": {
        "model": _define_value("MODEL", "a model from offby fit --save", type=Path),
        "data": _define_value(
            "FILE",
            "CSV, TSV, Parquet, Arrow, JSON Lines or xlsx; a directory, a glob, or - for a pipe",
            nargs="+",
        ),
    },
    "columns": {
        "--actual": _define_value("COL", "the true values (default: actual, y_true or target)"),
        "--predicted": _define_value(
            "COL", "the predictions (default: predicted, y_pred or prediction)"
        ),
        "--target": _define_value("COL", "the column to predict", required=True),
        "--features": _define_value(
            "X1,X2",
            "columns to predict from; after a name, :category, :month, :weekday, :hour or "
            ":has=WORD reads it another way",
            type=_parse_names,
            required=True,
        ),
        "--id": _define_value(
            "COL",
            "names the rows, and matches them for --join; repeat it for a composite key",
            action="append",
        ),
        "--weight": _define_value("COL", "how much each row matters", dest="sample_weight"),
        "--by": _define_value(
            "COL", "score each group; repeat it for combinations", action="append"
        ),
        "--against": _define_value(
            "COL", "another model's predictions; can be repeated", action="append"
        ),
        "--reference": _define_value(
            "FILE", "the same model on other rows, such as last month's: explain the change"
        ),
        "--reference-before": _define_value(
            "TIME", "take the rows before this --time as the reference"
        ),
        "--group": _define_value("COL", "rows with one value belong together, and count as one"),
        "--time": _define_value("COL", "orders the rows in time; a block of time counts as one"),
    },
    "backtests": {
        "--series": _define_value("COL", "the series of each row (default: unique_id, with ds)"),
        "--cutoff": _define_value(
            "COL", "the last time that a forecast could use (default: cutoff)"
        ),
        "--season": _define_value("N", "the seasonal period in steps, such as 12", type=int),
        "--history": _define_value(
            "FILE", "the series before the first cutoff, for MASE and RMSSE"
        ),
    },
    "metrics": {
        "--metric": _define_value(
            "NAME",
            "also compute this metric; can be repeated, and the first decides verdicts: "
            + ", ".join(list_metric_names()).replace("%", "%%"),
            action="append",
            dest="metrics",
        ),
    },
    "quantiles and intervals": {
        "--quantile": _define_value(
            "0.9=COL",
            "a quantile prediction; can be repeated",
            dest="quantiles",
            action=_StoreLevel,
        ),
        "--interval": _define_value(
            "0.8=LOW,HIGH",
            "a prediction interval; can be repeated",
            dest="prediction_intervals",
            action=_StoreLevel,
        ),
    },
    "limits": {
        "--max-NAME": define_limit(
            "the largest value that passes, for any metric: --max-mae 50, --max-mape 10%%"
        ),
        "--min-NAME": define_limit("the smallest value that passes: --min-r2 0.8"),
        "--max-worse": define_limit(
            "fail if this much worse than --against or --reference (default: 5%%)"
        ),
        "--must-beat": _define_value(
            "COL", "a model to be clearly better than; can be repeated", action="append"
        ),
    },
    "fitting": {
        "--loss": _define_value("squared|absolute", "what to minimise", default="squared"),
        "--log-target": _define_switch("fit in logarithms, as suits prices"),
        "--no-intercept": _define_negation("intercept", "fit a line through zero"),
        "--holdout": _define_value("SHARE", "test on this share of the rows", type=float),
        "--split": _define_value("COL", "a column of train and test"),
        "--folds": _define_value("K|loo", "cross-validate (default: 5 folds)", type=_parse_folds),
    },
    "diagnosis": {
        "--no-leads": _define_negation("leads", "do not search the other columns"),
        "--seed": _define_value("N", "seeds samples and splits", type=int, default=0),
    },
    "reading": {
        "--join": _define_value("FILE", "a second table, matched on --id"),
        "--missing": _define_value(
            "raise|drop",
            "drop leaves out rows that lack a number, and counts them",
            default="raise",
        ),
        "--totals": _define_value("keep|drop", "what to do with rows that may be totals"),
        "--sheet": _define_value("NAME", "the sheet of a workbook"),
        "--encoding": _define_value("NAME", "for text that is not UTF-8, UTF-16 or Windows-1252"),
        "--decimal": _define_value(".|,", "the decimal mark, if the file does not show it"),
        "--dates": _define_value(
            "ORDER", "day-first, month-first or year-first, if the file does not show it"
        ),
    },
    "output": {
        "--show": _define_value(
            "COL",
            "add a column to the worst rows in Markdown and HTML; can be repeated, or all",
            action="append",
        ),
        "--verbose": _define_switch("print every finding, lead and detail"),
        "--json": _define_switch("print JSON"),
        "--markdown": _define_switch("print Markdown"),
        "--html": _define_value("OUT", "write a page that opens offline", type=Path),
        "--save": _define_value("MODEL", "write the model as JSON", type=Path),
        "--out": _define_value("OUT", "the .csv or .parquet to write", type=Path, required=True),
        "--name": _define_value("COL", "the name of the new column", default="predicted"),
    },
}
_FLAGS_BY_DESTINATION = {
    spec["dest"]: flag
    for options in OPTION_GROUPS.values()
    for flag, spec in options.items()
    if "dest" in spec
}


def format_flag(keyword: str, value: object = None) -> str:
    """Spell a Python `keyword` and its `value` as command-line arguments.

    >>> format_flag("missing", "drop"), format_flag("sample_weight"), format_flag("leads", False)
    ('--missing drop', '--weight', '--no-leads')
    """
    flag = _FLAGS_BY_DESTINATION.get(keyword, "--" + keyword.replace("_", "-"))
    if value is None or isinstance(value, bool):
        return flag
    return f"{flag} {shlex.quote(str(value))}"
