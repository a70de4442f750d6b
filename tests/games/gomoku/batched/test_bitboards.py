import jax
import numpy as np
import pytest

from azjax.games.gomoku.batched.bitboards import to_lines, to_points


def lines_of(mask):
    """The rows, the columns, and the diagonals each way, read one point at a time."""
    size = len(mask)
    lines = [0] * (6 * size - 2)
    for row, column in np.argwhere(mask).tolist():
        lines[row] |= 1 << column
        for line in (size + column, 3 * size - 1 + row - column, 4 * size - 1 + row + column):
            lines[line] |= 1 << row
    return lines


@pytest.mark.parametrize("size", [3, 15, 26])
@pytest.mark.parametrize("run", [jax.jit, lambda function: function], ids=["jax", "numpy"])
def test_points_become_lines_and_each_direction_comes_back_alone(size, run):
    masks = np.random.default_rng(size).random((4, size, size)) < 0.4
    assert run(to_lines)(masks[0]).tolist() == lines_of(masks[0])

    ends = 0, size, 2 * size, 4 * size - 1, 6 * size - 2
    mixed = [line for d, mask in enumerate(masks) for line in lines_of(mask)[ends[d] : ends[d + 1]]]
    points = run(lambda lines: to_points([lines], size)[0])(np.array(mixed, np.uint32))
    np.testing.assert_array_equal(np.stack(points), masks)
