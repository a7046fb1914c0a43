"""Type aliases for NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntegerArray = NDArray[np.integer[Any]]
HashArray = NDArray[np.uint64]
BooleanArray = NDArray[np.bool_]
NumericArray = NDArray[Any]  # any real dtype that converts to float64 exactly
