"""The argument parser: the options and examples of each command."""

import argparse
import inspect
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import offby
from offby.cli import commands
from offby.cli.options import OPTION_GROUPS, OptionSpec, define_limit


class Command(NamedTuple):
    """A subcommand. The docstring of `run` is its help text."""

    run: Callable[[argparse.Namespace], int | None]
    flags: str  # separated by spaces
    examples: Sequence[str]
    overrides: Mapping[str, OptionSpec] = {}  # by flag


_TABLE_FLAGS = "data --id --join --totals --sheet --encoding --decimal"
_SCORE_FLAGS = f"{_TABLE_FLAGS} --weight --by --missing --verbose --json --markdown"
_REPORT_FLAGS = "--no-leads --seed --show --verbose --json --markdown --html"
_EVALUATION_FLAGS = f"{_SCORE_FLAGS} {_REPORT_FLAGS} --against --group --time --dates --metric"
_BACKTEST_FLAGS = " ".join(OPTION_GROUPS["backtests"])
_PREDICTION_FLAGS = (
    f"{_EVALUATION_FLAGS} {_BACKTEST_FLAGS} --actual --predicted --reference --reference-before"
    " --quantile --interval"
)
_LIMIT_FLAG = re.compile(r"--(max|min)-.")
_REPEATED_FLAG_REMEDIES = {
    "predicted": "Name the other model with --against, or run offby compare.",
    "features": "Separate the names with commas.",
}

_COMMANDS = {
    "demo": Command(commands.run_demo, _REPORT_FLAGS, ["", "--html report.html"]),
    "score": Command(
        commands.run_score,
        f"{_SCORE_FLAGS} {_BACKTEST_FLAGS} --actual --predicted --metric --time --dates",
        ["test.csv --actual price --predicted guess", "runs/ --by region --json"],
    ),
    "evaluate": Command(
        commands.run_evaluate,
        f"{_PREDICTION_FLAGS} --features",
        [
            "test.csv --actual price --predicted guess --id laptop",
            "test.csv --against old_model --time day --html report.html",
            "october.csv --reference september.csv",
            "actuals.xlsx --join predictions.csv --id sku",
        ],
        {
            "--features": {
                "required": False,
                "help": "the model's inputs, to say if it uses a lead's",
            }
        },
    ),
    "compare": Command(
        commands.run_compare,
        f"{_SCORE_FLAGS} --html --actual --predicted --metric --group --time --dates --seed "
        + _BACKTEST_FLAGS,
        [
            "test.csv --actual price --predicted a --predicted b --metric mape --by region",
            "cv.csv --history train.csv --season 12",
        ],
        {
            "--predicted": {
                "action": "append",
                "help": "one for each model (default in a backtest: all)",
            }
        },
    ),
    "check": Command(
        commands.run_check,
        f"{_PREDICTION_FLAGS} {' '.join(OPTION_GROUPS['limits'])}",
        [
            "test.csv --max-mae 50 --min-r2 0.8 --by region",
            "test.csv --predicted new --against old --max-worse 2% --markdown",
        ],
    ),
    "fit": Command(
        commands.run_fit,
        f"{_EVALUATION_FLAGS} --target --features --save {' '.join(OPTION_GROUPS['fitting'])}",
        [
            "laptops.csv --target price --features age",
            "sales.csv --target price --features age,brand,sold:month --save model.json",
        ],
    ),
    "predict": Command(
        commands.run_predict,
        f"model {_TABLE_FLAGS} --dates --out --name",
        ["model.json new.csv --out priced.csv"],
    ),
    "learn": Command(commands.run_learn, "--html", ["", "--html lesson.html"]),
}


class _StoreOnce(argparse.Action):
    """Stores a value, and rejects a repeated flag, whose first value would otherwise be ignored."""

    is_stored = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if self.is_stored:
            remedy = _REPEATED_FLAG_REMEDIES.get(self.dest, "Pass it once.")
            parser.error(f"{option_string} was given twice, but takes one value. {remedy}")
        self.is_stored = True
        setattr(namespace, self.dest, values)


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Parse `argv`. The result's `command` is the command line without its output options."""
    arguments = build_parser(argv).parse_args(argv)
    output_parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag, spec in OPTION_GROUPS["output"].items():
        output_parser.add_argument(flag, action=spec.get("action", "store"))
    arguments.command = shlex.join(["offby", *output_parser.parse_known_args(argv)[1]])
    return arguments


def build_parser(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """Return a single-use parser whose result has `run`, the function of the selected command.

    The flags of limits depend on the metric, so only those that occur in `argv` are defined.
    """
    parser = argparse.ArgumentParser(
        "offby",
        description="How far off a regression model is, whether that is good, and why.",
        **_get_parser_settings(
            ["demo", "evaluate test.csv --actual price --predicted guess", "fit --help"]
        ),
    )
    parser.add_argument("--version", action="version", version=f"offby {offby.__version__}")
    parser.set_defaults(run=lambda _: parser.print_help())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in _COMMANDS.items():
        description = inspect.getdoc(command.run) or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            **_get_parser_settings(f"{name} {example}" for example in command.examples),
        )
        subparser.set_defaults(run=command.run)
        # Before Python 3.14, argparse takes -1e-3 for a flag.
        subparser._negative_number_matcher = re.compile(r"-\.?\d")
        flags = command.flags.split()
        for title, options in OPTION_GROUPS.items():
            group = subparser.add_argument_group(title)
            for flag, spec in options.items():
                if flag in flags:
                    overrides = command.overrides.get(flag, {})
                    group.add_argument(flag, **{"action": _StoreOnce, **spec, **overrides})
        if "--max-NAME" in flags:
            given = {argument.partition("=")[0] for argument in argv}
            for flag in sorted(filter(_LIMIT_FLAG.match, given - set(flags))):
                subparser.add_argument(flag, action=_StoreOnce, **define_limit(argparse.SUPPRESS))
    return parser


def _get_parser_settings(examples: Iterable[str]) -> dict[str, Any]:
    return {
        "epilog": "examples:\n" + "\n".join(f"  offby {line}".rstrip() for line in examples),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
