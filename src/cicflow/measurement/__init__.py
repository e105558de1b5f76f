"""A survey to its statistics, their jackknife, and the data vector that is fitted."""
