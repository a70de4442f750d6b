import pytest

from azjax import UserError, load_config
from azjax.config.files import PRESETS, parse_assignments, preset_names, to_toml


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_being_written_and_saved_on_windows(name, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(to_toml(load_config(name)))
    assert load_config(path) == load_config(name)
    path.write_text((PRESETS / f"{name}.toml").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_config(path) == load_config(name)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("search.simulatons=3", "no setting search.simulatons; did you mean simulations?"),
        ("serch.width=3", "no setting serch; did you mean search?"),
        ("channels=3", "did you mean network.channels?"),
        ("seed.x=3", "seed should be a valid integer"),
        ("game=3", "game should be a table"),
        ("game.size=big", "game.size should be a valid integer, not 'big'"),
        ("game.size=true", "game.size should be a valid integer"),
        ("game.size=40", "game.size should be less than or equal to 26, not 40"),
        ("game.size=4", "game.size = 4 is too small for game.in_a_row = 5"),
        ("learning.rate=nan", "learning.rate should be a finite number"),
        ("network.inputs=plain", "network.inputs should be a list"),
        ("selfplay.opening_moves=[1]", "selfplay.opening_moves should have more items"),
        ("search.temperature=[[5, 1.0]]", "must start at iteration 0"),
        ("search.reuse_tree=true", "needs search.algorithm"),
        ("replay.capacity=10", "raise it to at least"),
        ("seed", "write it as key=value"),
    ],
)
def test_a_mistake_gets_one_sentence(assignment, message):
    with pytest.raises(UserError) as error:
        load_config("laptop", parse_assignments([assignment]))
    assert message in str(error.value) and "\n" not in str(error.value)


def test_a_file_extends_a_preset_that_extends_another(tmp_path):
    path = tmp_path / "my.toml"
    path.write_text('extends = "renju"')
    assert load_config(path) == load_config("renju")
    path.write_text(
        'extends = "renju"\nlearning.schedule.factor = 0.5\nseed = 3\n'
        'play.first_play_penalty = "<none>"'
    )
    changes = {"learning.schedule.factor": 0.5, "play.first_play_penalty": None, "seed": 4}
    assert load_config(path, {"seed": 4}) == load_config("renju", changes)
    config = load_config(path)
    from_each = config.game.rule, config.learning.rate, config.network.blocks, config.search.proofs
    assert from_each == ("renju", 6e-4, 6, True)


def test_lifted_stones_cannot_have_threats_or_tactics():
    lifting = {"game.max_stones": 8, "game.max_moves": 200}
    assert load_config("classic", lifting).game.max_stones == 8
    with pytest.raises(UserError, match=r"search\.tactics = false"):
        load_config("laptop", lifting)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"[game\nsize = 3", r"bad\.toml is not valid TOML.*line 1"),
        ("seed = 1".encode("utf-16"), "save it as UTF-8"),
        (b"#" * 2_000_000, "too large"),
        (b'extends = "lapton"', "extends should name a preset, not 'lapton'; did you mean laptop"),
        (b"extends = [1]", "extends should name a preset"),
    ],
    ids=["syntax", "utf-16", "size", "no such preset", "no name"],
)
def test_a_bad_file_is_named(data, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(data)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "bad.toml")
