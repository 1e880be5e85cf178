"""Set before any test loads pygame or torch. Having a conftest here also makes `import oracle` work."""

import os

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("OMP_NUM_THREADS", "1")
