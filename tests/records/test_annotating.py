from types import SimpleNamespace

from sgfmill import sgf

from azjax import Gomoku
from azjax.analysis.review import ReviewedMove, annotated
from azjax.records.reading import records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf


def test_a_review_joins_what_the_record_already_holds():
    text = "(;GM[4]EV[Cup]RE[B+R];B[hh](;W[aa]C[Mine.])(;W[bb]C[Also mine.]))"
    (record,) = records_in(text, Choices())
    review = SimpleNamespace(
        game=SimpleNamespace(record=record, notation=Gomoku().notation),
        win_rates=[0.5, 0.6, 0.95],
        losing_move=None,
        lost_at=None,
        moves=[
            ReviewedMove(1, "black", "h8", 0.6, 0.0, "h8", ["h8"], False),
            ReviewedMove(2, "white", "a15", 0.95, 0.35, "i9", ["i9", "g9"], False),
        ],
    )
    written = format_sgf(annotated(record, review))
    root = sgf.Sgf_game.from_string(written).get_root()
    played, own, better = root[0]
    assert (root.get("EV"), root.get("RE"), own.get("C")) == ("Cup", "B+R", "Also mine.")
    assert [node.get("SBKV") for node in (root, root[0], played)] == ["50.00", "60.00", "95.00"]
    assert played.get("C") == "Mine.\n\nBlack's chance of winning: 95%. This loses 35%; better: i9."
    assert played.get("BM") == 2 and not root[0].has_property("BM")
    assert (better.get_raw("W"), better[0].get_raw("B")) == (b"ig", b"gg")

    (again,) = records_in(written, Choices())
    assert again == record and format_sgf(annotated(again, review)) == written
