import functools
import re
import tomllib
from pathlib import Path

import pytest

from scat_agents.commands import main
from scat_agents.learners.settings import BUILT_IN, Section
from scat_agents.training.config import Config, Source, by_dotted_key, config_text, find_config, read_config
from scat_agents.training.folder import resumed_config

ROOT = Path(__file__).parents[2]
SAMPLE = '# café\nsteps = 1000\nalgorithm = "dqn"\n[game]\nepisode = "match"\n[dqn]\ngamma = 0.5\n'


def read(tmp_path, content, **overrides):
    file = tmp_path / "config.toml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_config(file, overrides)


@pytest.mark.parametrize("name", sorted(file.stem for file in (ROOT / "configs").glob("*.toml")))
def test_packaged_config_is_valid_and_survives_being_written_back(name, tmp_path):
    config = read_config(find_config(name))
    assert read(tmp_path, config_text(config)) == config
    assert Config.model_validate(config.model_dump()) == config


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_algorithm_has_a_config_of_its_name(name):
    assert read_config(find_config(name)).algorithm == name


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.upper(),
    ],
    ids=["bom", "crlf", "cr", "upper-case"],
)
def test_config_is_read_however_it_was_saved(content, tmp_path):
    config = read(tmp_path, content)
    assert config == read(tmp_path, SAMPLE)
    assert (config.steps, config.algorithm, config.game["episode"], config.dqn.gamma) == (
        1000,
        "dqn",
        "match",
        0.5,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no settings"),
        ("stesp = 5", "did you mean 'steps'"),
        ("[ppo]\nlerning_rate = 1", "ppo: unknown key 'lerning_rate'; did you mean 'learning_rate'"),
        ("[game]\nnum_player = 3", "did you mean 'num_players'"),
        ("[game]\nnum_players = 10", "num_players must be a whole number from 2 to 9"),
        ("[network]\nkind = 'suit'", "network.kind: .*'suits'"),
        ("steps = true", "steps: must be a number"),
        ("steps = 0", "steps: input should be greater"),
        ("steps = 1\nSTEPS = 2", "given twice"),
        ("steps = ", "not valid TOML"),
        ("format = 2", "has format 2"),
        ("ppo = 3", "ppo: must be a section"),
        ("[ppo]\nlearning_rate = nan", "ppo.learning_rate"),
        ("[ppo]\nent_coef = [1, 2, 3]", r"one number, or \[start, end\]"),
        ("[evaluation]\nfinal_games = 1_000_000_000", "evaluation.final_games"),
        ("network.kind = 'mlp'\n[[extra_games]]\nnum_players = 3", 'need network.kind = "suits"'),
        ("algorithm = 'dnq'", "did you mean 'dqn'"),
        ("algorithm = 3", "unknown algorithm 3"),
        ("algorithm = 'mine.py'", "name the class too"),
        ("algorithm = 'dqn'\ndqn.bufer_size = 9", "did you mean 'buffer_size'"),
        ("algorithm = 'a2c'\na2c.n_epochs = 2", "a2c: unknown key 'n_epochs'"),
        ("algorithm = 'dqn'\nppo.n_steps = 9", r"does not use \[ppo\]; its settings are under \[dqn\]"),
        ("algorithm = 'ppo'\ncustom.num_envs = 9", r"does not use \[custom\]"),
        ("algorithm = 'm:C'\nppo.n_steps = 9\ndqn.tau = 1", r"does not use \[dqn\]"),
        ("algorithm = 'a2c'\nopponents = ['random', 'greedy']\na2c.num_envs = 1", "a2c.num_envs must be"),
    ],
)
def test_mistake_is_named(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["defualt"], "did you mean 'default'"),
        (["--set", "ppo.n_step=3"], "did you mean 'n_steps'"),
        (["--set", "opponents=gredy"], "did you mean 'greedy'"),
        (["--set", "evaluation.final_against=exprt"], "did you mean 'expert'"),
        (["--set", "network.start_from=greedy"], "must name a network"),
        (["--set", "ppo.n_steps=1000000000"], "error: ppo.n_steps=1,000,000,000 would need"),
        (["--set", "ppo.num_envs=1000000000"], "error: ppo.num_envs=1,000,000,000 would need"),
        (["a2c", "--set", "a2c.n_steps=1000000000"], "error: a2c.n_steps="),
        (["dqn", "--set", "dqn.batch_size=100000000000"], "error: dqn.batch_size="),
        (["dqn", "--set", "dqn.n_steps=100000000000"], "error: dqn.n_steps="),
        (["ppo", "--set", "extra_games=[{}]"], "extra_games needs"),
        (["ppo", "--set", "ppo.advantage_share=0.5"], "advantage_share needs"),
        (["recurrent_ppo", "--set", "ppo.across_hands=1"], "across_hands needs"),
        (["recurrent_ppo", "--set", "opponents=self"], "self-play needs an agent without state"),
        (["--device", "gpu"], "unknown device 'gpu'"),
        (["--device", "cuda:99"], "device 'cuda:99' is not available"),
        (["mine.py"], "as in mine.py:train"),
        (
            [f"{ROOT}/examples/own_algorithm.py:train", "--set", "stesp=1"],
            "unknown setting 'stesp'; did you mean 'steps'",
        ),
        (["mmd:kl_cof=1"], "did you mean 'kl_coef'"),
        (["ppo:lerning_rate=1"], "did you mean 'learning_rate'"),
        (["ppo:ppo.n_step=1"], "did you mean 'n_steps'"),
        (["mmd", "--set", "rounds=none"], "unknown setting 'rounds'"),
        (["dqn", "--set", "dqn.buffer_size=100000000000"], "error: dqn.buffer_size="),
        (["ppo", "--set", "ppo.n_steps=1", "--set", "ppo.num_envs=1"], "ppo could not be made"),
        (["recurrent_ppo", "--set", "game=tiny", "--set", "evaluation.exploitability=true"], "is recurrent"),
        (["--resume"], "no run to resume"),
    ],
)
def test_command_refuses_in_one_line_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main(["train", *arguments, "--out", str(tmp_path / "run")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("spec", "keys"),
    [
        ("mine.py:train:lr=0.001,seed=3", {"custom.arguments.lr": 0.001, "seed": 3}),
        ("ppo:ppo.learning_rate=[0.1, 0],N_STEPS=4", {"ppo.learning_rate": (0.1, 0), "ppo.n_steps": 4}),
        ("mmd:kl_coef=0.5,gamma=0.5", {"custom.arguments.kl_coef": 0.5, "ppo.gamma": 0.5}),
        ("nfsp:gamma=0.5", {"custom.arguments.gamma": 0.5}),
        ("dqn:opponents=greedy:knock_at=22", {"opponents": {"greedy:knock_at=22": 1}, "dqn.gamma": 0.9}),
    ],
)
def test_settings_may_follow_a_name(spec, keys):
    config = Source.of(spec).read().model_dump()
    assert {key: functools.reduce(dict.get, key.split("."), config) for key in keys} == keys


def test_a_variant_is_labelled_with_its_settings_and_an_override_wins():
    source = Source.of("mine.py:train:lr=0.001")
    assert (source.name, source.label) == ("train", "train:lr=0.001")
    assert source.read({"custom.arguments.lr": 1}).custom.arguments == {"lr": 1}


def test_a_new_run_on_a_series_gets_its_observation_and_a_stored_one_keeps_its_own(tmp_path):
    assert read(tmp_path, "game.episode = 'series'").network.memory == "last-hand"
    assert read(tmp_path, "game.episode = 'hand'").network.memory is True
    stored = read(tmp_path, "game.episode = 'series'\nnetwork.memory = true")
    (tmp_path / "config.toml").write_text(config_text(stored))
    assert resumed_config(tmp_path, None, {}).network.memory is True


def keys_and_defaults(section, prefix=""):
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from keys_and_defaults(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field.default


def test_the_manual_lists_every_key_with_its_default():
    page = (ROOT / "docs/training.md").read_text("utf-8")
    documented = by_dotted_key(tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))))
    defaults = {
        key: list(value) if isinstance(value, tuple) else value for key, value in keys_and_defaults(Config)
    }
    assert documented.items() <= defaults.items()
    assert [key for key in defaults.keys() - documented.keys() if f"`{key}" not in page] == ["format"]
