"""One process at a time holds a run's folder."""

import errno
import os

import pytest

from scat_agents.utils.files import held_alone


@pytest.mark.parametrize("has_flock", [True, False])
def test_a_held_folder_is_refused_until_it_is_let_go(tmp_path, monkeypatch, has_flock):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    if not has_flock:
        monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_flock)
    for _ in range(2):
        with held_alone(tmp_path, "training"):
            for _ in range(2):  # a refusal must not free it
                with (
                    pytest.raises(ValueError, match="another process is training"),
                    held_alone(tmp_path, "training"),
                ):
                    pass
