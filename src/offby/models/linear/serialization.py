"""The saved model: a versioned JSON document. docs/fitting.md specifies the format."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from offby.errors import InputError
from offby.io.parsing.columns import ColumnParser
from offby.models.encoding.design import Design, Term
from offby.models.encoding.features import FEATURE_KINDS, Feature
from offby.models.linear.model import LinearModel

FORMAT_NAME, FORMAT_VERSION = "offby-model", 1
_MAX_FILE_BYTES = 64 << 20  # far above any model, so a data file given by mistake is not loaded
# The parser kinds that each feature kind accepts. The other feature kinds need dates.
_PARSER_KINDS = {
    "number": ("number",),
    "boolean": ("label",),
    "has": ("label",),
    "category": ("number", "label"),
}
_T = TypeVar("_T")


def serialize_model(model: LinearModel) -> str:
    """Return the final model as JSON text."""
    parameters = model.parameters[-1].tolist()
    document = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "target": model.target,
        "log_target": model.log_target,
        "has_intercept": model.design.has_intercept,
        "constant": parameters[0],
        "terms": [
            _serialize_term(term, parameters[start:stop])
            for term, start, stop in model.design.spans
        ],
    }
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _serialize_term(term: Term, parameters: list[float]) -> dict[str, Any]:
    feature = term.feature
    entry = {"column": feature.column, "holds": feature.parser.kind, "form": feature.kind}
    if feature.kind == "has":
        entry["phrase"] = feature.phrase
    if feature.is_categorical:
        effects = dict(zip(term.levels, parameters[:-1], strict=True))
        return {**entry, "effects": effects, "if_unseen": parameters[-1]}
    return {
        **entry,
        "centre": term.center,
        "slope": parameters[0],
        "if_missing": parameters[1],
        "missing_in_training": term.has_missing_indicator,
    }


def load_linear_model(path: Path) -> LinearModel:
    """Read and validate a saved model."""
    try:
        with path.open("rb") as file:
            document = json.loads(file.read(_MAX_FILE_BYTES))
        if _get_field(document, "format", str) != FORMAT_NAME:
            raise ValueError(f'"format" is not "{FORMAT_NAME}"')
        if (version := _get_field(document, "version", int)) < 1:
            raise ValueError(f"there is no format version {version}")
        if version <= FORMAT_VERSION:
            return _deserialize_model(document)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise InputError(
            f"{path} is not a valid offby model ({error}). Save it again with offby fit --save."
        ) from None
    raise InputError(
        f"{path} has format version {version}, from a newer offby; this one reads up to "
        f"version {FORMAT_VERSION}. Upgrade offby."
    )


def _deserialize_model(document: object) -> LinearModel:
    terms, parameters, is_observed = [], [_get_number(document, "constant")], [True]
    for entry in _get_field(document, "terms", list):
        feature = _deserialize_feature(entry)
        if feature.is_categorical:
            effects = _get_field(entry, "effects", dict)
            terms.append(Term(feature, tuple(effects)))
            parameters += [_get_number(effects, level) for level in effects]
            parameters.append(_get_number(entry, "if_unseen"))
            is_observed += [True] * len(effects) + [False]
        else:
            has_indicator = _get_field(entry, "missing_in_training", bool)
            terms.append(Term(feature, (), _get_number(entry, "centre"), has_indicator))
            parameters += [_get_number(entry, "slope"), _get_number(entry, "if_missing")]
            is_observed += [True, has_indicator]
    return LinearModel(
        _get_field(document, "target", str),
        Design(tuple(terms), _get_field(document, "has_intercept", bool)),
        np.array([parameters]),
        np.array([is_observed]),
        _get_field(document, "log_target", bool),
    )


def _deserialize_feature(entry: Any) -> Feature:
    kind, parser_kind = _get_field(entry, "form", str), _get_field(entry, "holds", str)
    if kind not in FEATURE_KINDS or parser_kind not in _PARSER_KINDS.get(kind, ("date",)):
        raise ValueError(f'no feature has the form "{kind}" and holds "{parser_kind}"')
    parser = ColumnParser(_get_field(entry, "column", str), entry["holds"])
    return Feature(parser, entry["form"], _get_field(entry, "phrase", str) if kind == "has" else "")


def _get_field(entry: object, key: str, expected_type: type[_T]) -> _T:
    value = entry.get(key) if isinstance(entry, dict) else None
    if type(value) is not expected_type:
        raise ValueError(f'"{key}" is missing or of the wrong type')
    return value


def _get_number(entry: object, key: str) -> float:
    value = entry.get(key) if isinstance(entry, dict) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ValueError(f'"{key}" is not a finite number')
    return float(value)
