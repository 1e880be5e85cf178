"""The self-play baselines. `settings.BUILT_IN` gives each the name that a config knows it by."""
