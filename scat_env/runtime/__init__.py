"""The engine as Python drives it: one game or many tables, their views, and the agents seated at them."""
