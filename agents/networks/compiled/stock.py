"""Whether `SuitNetwork` still computes what the compiled passes do. This loads no torch."""

import functools
import hashlib
import importlib.util

# Of the source that the compiled passes follow. Renew it only together with `forward` and `backward`.
STOCK_DIGEST = "7376a0dfcd0ce796"


@functools.cache
def source_digest() -> str:
    """Of its methods from `forward` on. Code that is installed without its source has not been edited."""
    spec = importlib.util.find_spec("..suit_network", __package__)
    source = spec.loader.get_source(spec.name)  # type: ignore[union-attr]
    if source is None:
        return STOCK_DIGEST
    return hashlib.sha256(source.partition("def forward(")[2].encode()).hexdigest()[:16]
