"""Sizes past which input is refused. All lie well above real use."""

FILE_BYTES = 8 * 2**30
SETTINGS_BYTES = 16 * 2**20
LINE_BYTES = 64 * 2**20
NESTING = 100
RUNS = 1_000
RESAMPLES = 1_000_000
ESTIMATED_SLICES = 100
SHEET_CASES = 1_000_000
CUTOFFS_TIMES_RESAMPLES = 100_000_000
# A case is unsteady if its highest and its lowest grade are this far apart, or more.
UNSTEADY_RANGE = 0.1
