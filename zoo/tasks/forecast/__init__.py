"""The `forecast` task: the past of time series to their next steps."""
