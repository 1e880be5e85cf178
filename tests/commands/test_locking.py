"""One process at a time holds a folder, whether or not the file system has flock."""

import errno
import os
import socket

import pytest

from scat_agents.utils.files import LOCK_FILE, held_alone


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def without_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)


def assert_held_by_one_at_a_time(folder):
    for _ in range(2):
        with held_alone(folder, "training"):
            for _ in range(2):  # a refusal must not free it
                with (
                    pytest.raises(ValueError, match="another process is training"),
                    held_alone(folder, "training"),
                ):
                    pass


def test_with_flock(tmp_path):
    assert_held_by_one_at_a_time(tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "left", ["", "junk \xff", f"{os.getpid()} 1 {socket.gethostname()}"], ids=["empty", "junk", "killed"]
)
def test_without_flock_what_an_ended_process_left_holds_nothing(tmp_path, without_flock, left):
    (tmp_path / LOCK_FILE).write_text(left, encoding="latin-1")
    assert_held_by_one_at_a_time(tmp_path)


def test_without_flock_a_process_on_another_machine_is_a_warning(tmp_path, without_flock):
    (tmp_path / LOCK_FILE).write_text("7 1 node-12\n")
    with pytest.warns(UserWarning, match="left open by a process on node-12"):
        assert_held_by_one_at_a_time(tmp_path)
