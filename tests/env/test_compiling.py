"""The compile cache, tried on the smallest compiled function."""

import errno
import importlib
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import pytest

from scat_env.engine import jit
from scat_env.engine.jit import cache as sources
from scat_env.engine.jit.cache import CodeCache
from scat_env.engine.sets import bit, without_lowest


def fresh_kernel():
    return jit.kernel(bit)


def score_in_new_process(cache):
    script = "import scat_env; print(scat_env.score(['KS', '10S', '4H']))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "20\n", done.stderr
    return done.stderr.count("scat-env: compiling")


def test_first_use_says_that_it_compiles_and_the_second_does_not_compile(tmp_path):
    assert [score_in_new_process(tmp_path) for _ in range(2)] == [1, 0]
    assert list(tmp_path.rglob("*.nbc"))


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert score_in_new_process(tmp_path / "file" / "cache") == 1


def test_processes_that_start_at_once_share_a_cold_cache(tmp_path):
    with ThreadPoolExecutor(2) as starters:
        assert sum(starters.map(score_in_new_process, [tmp_path] * 2)) >= 1
    assert score_in_new_process(tmp_path) == 0


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:-100], lambda whole: whole[:999] + bytes(64) + whole[1063:]],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_file_is_compiled_again_and_mended(tmp_path, monkeypatch, capsys, damage):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert fresh_kernel()(3) == 8
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    monkeypatch.setattr(CodeCache, "_announced", False)
    capsys.readouterr()
    again, mended = fresh_kernel(), fresh_kernel()
    assert again(3) == mended(3) == 8
    assert (len(again.stats.cache_hits), len(mended.stats.cache_hits)) == (0, 1)
    assert f"damaged; each part is compiled once, and kept in {tmp_path}" in capsys.readouterr().err


def test_a_full_disk_costs_nothing_but_the_cache(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Path, "write_bytes", no_room)
    assert fresh_kernel()(3) == 8
    assert jit.callback(lambda member: bit(member), "int64(int64)", source=bit).ctypes(3) == 8
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_each_notice_names_what_is_new(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for function in (bit, without_lowest, bit):
        monkeypatch.setattr(CodeCache, "_announced", False)
        jit.kernel(function)(3)
    named = [line.split()[2] for line in capsys.readouterr().err.splitlines()]
    assert named == ["sets.bit", "sets.without_lowest"]


@pytest.mark.parametrize(
    "edited, changes",
    [
        ("scat_agents.scripted.outs", True),  # through `describing`
        ("scat_env.engine.sets", True),
        ("scat_env.observation", True),
        ("scat_agents.commands", False),
    ],
)
def test_the_features_are_cached_by_every_source_that_they_reach(monkeypatch, edited, changes):
    features = "scat_agents.networks.features.position"
    importlib.import_module(features)
    read = sources._read
    monkeypatch.setattr(
        sources, "_read", lambda name: ("edited", read(name)[1]) if name == edited else read(name)
    )
    before = sources.source_digest.__wrapped__(features)
    monkeypatch.undo()
    assert (before != sources.source_digest(features)) == changes


def test_the_package_works_from_a_zip_and_is_cached_there_too(tmp_path):
    root = Path(jit.__file__).parents[3]
    with zipfile.ZipFile(tmp_path / "scat.whl", "w") as archive:
        for file in root.glob("scat_env/**/*.py"):
            archive.write(file, file.relative_to(root))
    script = "import scat_env; print('.whl' in scat_env.__file__, scat_env.score(['AS', 'KS', 'QS']))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "scat.whl"), "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"True", b"31"], done.stderr
    assert list(tmp_path.rglob("*.nbc"))


def test_numba_still_has_the_private_names_that_we_use():
    compiled = numba.njit(bit)
    assert compiled(1) == 2
    (result,) = compiled.overloads.values()
    used = [
        (compiled, "_cache"),
        (numba.cfunc("int64(int64)")(bit), "_cache"),
        (result.library, "_optimize_final_module"),
        (result.library, "_finalize_final_module"),
        (result.library, "_finalized"),
        (numba.core.compiler.Flags(), "no_compile"),
        (result, "_reduce"),
        (result, "_rebuild"),
        (result.library, "has_dynamic_globals"),
        (result.target_context.codegen(), "magic_tuple"),
        (numba.core.cgutils._StructProxy, "_getvalue"),
        (numba.core.cpu.CPUTargetOptions, "_nrt"),
    ]
    gone = [name for owner, name in used if not hasattr(owner, name)]
    assert not gone, (
        f"numba {numba.__version__} has dropped {gone}: mend scat_env/engine/jit/numba_private.py"
    )


def test_without_the_compiler_the_first_use_is_refused_by_cause():
    script = "import gymnasium; gymnasium.make('scat_env:Scat-v1').reset()"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("ValueError: NUMBA_DISABLE_JIT is set")
