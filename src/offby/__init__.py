"""How far off a regression model is, whether that is good, and why.

>>> import offby
>>> offby.score([410, 600, 620, 470], [401, 625, 625, 737]).mae
76.5
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from offby.api.checking import Verdict, check
    from offby.api.comparing import Leaderboard, compare_models
    from offby.api.evaluating import evaluate
    from offby.api.fitting import Fit, fit
    from offby.api.metrics import mae, make_metric, mse, r2, rmse
    from offby.api.model import Model, load_model
    from offby.api.report import Report
    from offby.api.scorers import make_scorer, scorer
    from offby.api.scoring import score, score_by
    from offby.api.tally import Tally
    from offby.errors import InputError, InputWarning
    from offby.metrics.scores import Scores

__all__ = [
    "Fit", "InputError", "InputWarning", "Leaderboard", "Model", "Report", "Scores", "Tally",
    "Verdict", "check", "compare_models", "evaluate", "fit", "load_model", "mae", "make_metric",
    "make_scorer", "mse", "r2", "rmse", "score", "score_by", "scorer",
]  # fmt: skip

# Each name is imported on first use, so that scoring arrays imports neither Polars nor SciPy.
_MODULE_EXPORTS = {
    "api.checking": ("Verdict", "check"),
    "api.comparing": ("Leaderboard", "compare_models"),
    "api.evaluating": ("evaluate",),
    "api.fitting": ("Fit", "fit"),
    "api.model": ("Model", "load_model"),
    "api.metrics": ("mae", "make_metric", "mse", "r2", "rmse"),
    "api.scorers": ("make_scorer", "scorer"),
    "api.report": ("Report",),
    "api.scoring": ("score", "score_by"),
    "api.tally": ("Tally",),
    "errors": ("InputError", "InputWarning"),
    "metrics.scores": ("Scores",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULE_EXPORTS.items():
        if name in names:
            globals()[name] = getattr(import_module(f"offby.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'offby' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
