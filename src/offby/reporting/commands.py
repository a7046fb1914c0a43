"""Format a fit as a shell command or a Python call that the user can run."""

import csv
import io
import os
import shlex
from collections.abc import Mapping, Sequence

# The keywords of `fit` that change its result, with their defaults, in output order.
_DEFAULTS: dict[str, object] = {
    "loss": "squared", "estimator": None, "intercept": True, "log_target": False, "holdout": None,
    "split": None, "folds": None, "group": None, "time": None, "seed": 0, "id": None,
    "sample_weight": None, "missing": "raise", "join": None, "sheet": None, "encoding": None,
    "decimal": None, "dates": None, "totals": None,
}  # fmt: skip
_FLAGS = {"intercept": "--no-intercept", "log_target": "--log-target", "sample_weight": "--weight"}
_SHELL_TYPES = (str, int, float, os.PathLike)


def format_fit_command(
    target: object, features: Sequence[str], data: object, keywords: Mapping[str, object]
) -> str:
    """Return a shell command if every argument has a shell form, and otherwise a Python call."""
    non_defaults = {
        name: value
        for name, default in _DEFAULTS.items()
        if (value := keywords.get(name)) is not None
        and not (isinstance(value, _SHELL_TYPES) and value == default)
    }
    paths = data if isinstance(data, list | tuple) else [data]
    # A composite id is a repeated flag.
    flag_values = [
        (name, item)
        for name, value in non_defaults.items()
        for item in (value if name == "id" and isinstance(value, tuple) else [value])
    ]
    values = (target, *paths, *(value for _, value in flag_values))
    if not all(isinstance(value, _SHELL_TYPES) for value in values):
        arguments = [_format_literal("target", target), str(list(features))]
        arguments += [
            f"{name}={_format_literal(name, value)}"
            for name, value in {"data": data, **non_defaults}.items()
        ]
        return f"offby.fit({', '.join(arguments)})"
    feature_list = io.StringIO()
    csv.writer(feature_list, lineterminator="").writerow(features)
    tokens = ["offby", "fit", *paths, "--target", target, "--features", feature_list.getvalue()]
    for name, value in flag_values:
        flag = _FLAGS.get(name, f"--{name}")
        tokens += [flag] if isinstance(value, bool) else [flag, value]
    return shlex.join(map(str, tokens))


def _format_literal(name: str, value: object) -> str:
    """Return the literal of a scalar or composite id, and otherwise `name` as a placeholder."""
    if name == "id" and isinstance(value, tuple):
        return repr(list(value) if len(value) > 1 else value[0])
    return repr(value) if isinstance(value, str | int | float) else name
