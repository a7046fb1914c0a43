"""Index the rows of a forecast backtest by series and time step, and hold the known values."""
