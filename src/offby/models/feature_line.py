"""The plot data of a linear model with one numeric feature."""

import numpy as np

from offby.aggregation.hashing import hash_integers
from offby.batch import Batch, concatenate_batches
from offby.execution.row_labels import RowLabeler
from offby.models.linear.model import LinearModel
from offby.models.results import FeatureLine
from offby.models.validation import PARTITION

_MAX_POINTS = 1000
_CURVE_POINTS = 50
_TEST_PARTITION = 1  # of a holdout split


def build_feature_line(
    model: LinearModel,
    records: Batch,
    worst_rows: Batch,
    labeler: RowLabeler,
    seed: int,
    *,
    is_holdout: bool,
) -> FeatureLine | None:
    """Return `worst_rows` and a sample of `records`, or None unless the only feature is numeric."""
    if [feature.kind for feature in model.features] != ["number"]:
        return None
    worst_rows = worst_rows.add_column(PARTITION, np.full(len(worst_rows), _TEST_PARTITION))
    sample = records.filter_rows(~records.find_shared_rows(worst_rows))
    order = np.argsort(hash_integers(sample.row_index, seed, "points"))
    sample = sample.take_rows(order[: _MAX_POINTS - len(worst_rows)])
    rows = concatenate_batches([sample, Batch(worst_rows.frame[sample.frame.columns])])
    rows = rows.take_rows(np.argsort(rows.row_index))
    [x], [term] = model.design.encode_columns(rows.frame), model.design.terms
    rows, x = rows.filter_rows(~np.isnan(x)), x[~np.isnan(x)]
    if not len(rows):
        return None
    curve_x = np.linspace(x.min(), x.max(), _CURVE_POINTS)
    return FeatureLine(
        feature=term.feature.name,
        ids=tuple(labeler.format_ids(rows)),
        x=x + term.center,
        actual=rows.actual,
        is_test=(rows.frame[PARTITION].to_numpy() == _TEST_PARTITION) & is_holdout,
        curve_x=curve_x + term.center,
        curve_y=model.predict_encoded([curve_x], _CURVE_POINTS),
    )
