"""Gomoku: its rules, its input planes, and two sets of tactics.

There are two because a compiled search and a proof need opposite things. `batched` runs at every
node of thousands of searches at once, so its shapes are fixed and it recomputes each board whole.
`prover` follows one position as deep as it must, so it recurses, keeps tables that grow, and
updates a board move by move. It also records the points that each result rests on, to reuse it.

                          batched               prover
    a board               `bitboards.py`        `board.py`
    fives, fours, threes  `threats.py`          `board.py`
    renju's fouls         `fouls.py`            `fouls.py`
    forced moves          `tactics.py`          `proofs.py`
    wins by fours (VCF)   `fours.py`            `fours.py`
    any other win         left to the search    `best_first.py`

The prover, `heuristics.py`, and `batched`'s bitboards and threats load without JAX, so that the
Gomocup brain can answer at once. No `__init__.py` on the way to them may import it.
"""
