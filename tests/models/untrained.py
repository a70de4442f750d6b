import jax
import numpy as np

import azjax


def random_model(game, given=None, seed=0, **settings):
    """With no compiling, and with heads whose outputs are not near zero, as new ones' are."""
    config = azjax.load_config("tiny").network.model_copy(update=settings)
    network, rng = azjax.Network(game, config, given), np.random.default_rng(seed)
    params = jax.tree.map(lambda a: np.float32(rng.normal(0, 0.2, a.shape)), network.shapes.params)
    stats = jax.tree.map(lambda a: np.float32(rng.uniform(1, 2, a.shape)), network.shapes.stats)
    return azjax.Model.of(network, azjax.Weights(params, stats))
