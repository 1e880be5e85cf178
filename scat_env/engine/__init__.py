"""The rules as compiled functions over a compact state. Internal: it trusts its input."""
