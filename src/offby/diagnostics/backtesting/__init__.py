"""What only a backtest has: scores by horizon and series, and comparisons with naive forecasts."""
