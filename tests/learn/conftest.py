import pytest


@pytest.fixture(scope="session")
def played():
    # JAX must not load before the tests' settings for it are made.
    from azjax import Gumbel, SelfPlay
    from tests.learn.playing import GAME, play
    from tests.search.evaluators import Arbitrary

    return play(SelfPlay(Gumbel(GAME, Arbitrary(GAME), 4, root_moves=4), opening_moves=(1, 3)))
