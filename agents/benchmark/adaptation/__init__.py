"""The adaptation track: series of hands against rivals that an agent has never met."""
