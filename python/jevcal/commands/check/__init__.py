"""The offline gate for a reviewed `thresholds.toml`. It judges saved lines and writes nothing."""
