import math
import pathlib
import re
import runpy
import shlex
import shutil

import nbclient
import nbformat
import pytest

from tests.helpers import azjax_command

ROOT = pathlib.Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FINDINGS = sorted(ROOT.glob("experiments/**/README.md"))
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def test_the_reference_pages_are_current():
    reference = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    for name in reference["PAGES"]:
        is_current = (ROOT / "docs" / name).read_text("utf-8") == reference["page"](name)
        assert is_current, f"{name} is out of date; run python docs/make_reference.py"
    assert "| None |" not in reference["page"]("settings.md"), "every setting needs a docstring"


def prose_of(page):
    if page.suffix == ".ipynb":
        cells = nbformat.read(page, as_version=4).cells
        return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link within the project, as a path and an anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{page} links to {target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]


def test_every_link_leads_to_a_file_and_a_heading():
    assert not [link for page in PAGES + FINDINGS + NOTEBOOKS for link in broken_links(page)]


def test_a_missing_file_and_a_missing_heading_are_both_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n```\n# d\n```\n[1](#a-b-c) [2](page.md#d) [3](gone.md)")
    assert [link.rpartition("/")[2] for link in broken_links(page)] == ["page.md#d", "gone.md#"]


def test_every_page_and_experiment_is_listed():
    def linked_from(page):
        return {target for target, _ in links_of(page)}

    assert not set(PAGES[1:]) - linked_from(ROOT / "README.md")
    index = ROOT / "experiments" / "README.md"
    assert not set(FINDINGS) - {index} - linked_from(index)


def test_the_pages_that_the_code_names_exist():
    sources = [path for ending in ("py", "toml") for path in ROOT.glob(f"azjax/**/*.{ending}")]
    named = {n for path in sources for n in re.findall(r"docs/\w+\.md", path.read_text("utf-8"))}
    assert named and not [name for name in named if not (ROOT / name).exists()]


NUMBER = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?")
# A line of training has the machine's time and speed, and perhaps an Elo that one game can halve.
UNSTEADY = re.compile(r"(?<=\d) +\d+:\d\d +[\d.]+|[-+]\d+ (?=\+/-)|(?<=\+/-)\d+")


def says_the_same(shown, printed, tolerance):
    """Words and moves must be the same, and each number within `tolerance` of its own size."""
    lines = [" ".join(UNSTEADY.sub("", line).split()) for line in (shown, printed)]
    if NUMBER.sub("#", lines[0]) != NUMBER.sub("#", lines[1]):
        return False
    expected, found = (list(map(float, NUMBER.findall(line))) for line in lines)
    pairs = zip(expected, found, strict=True)
    return all(math.isclose(a, b, rel_tol=tolerance) for a, b in pairs)


def words_of(output):
    """What stays the same when the numbers and the winners change."""
    output = output.replace("at least", "").replace("a clean sweep", "")
    return {word.removesuffix("s") for word in re.findall(r"\b[A-Za-z]{3,}\b", output)}


def first_line_not_printed(shown, printed, tolerance):
    """The lines must come in their order. `...` stands for any others."""
    rest = iter(printed.splitlines())
    for line in shown.splitlines():
        if line != "..." and not any(says_the_same(line, other, tolerance) for other in rest):
            return line
    return None


@pytest.mark.parametrize(
    ("printed", "wrong"),
    [
        ("Try h8: 52%\nand more\n  1  0:07  209  3.35", None),
        ("Try h9: 50%\n1 0:16 94 3.35", "Try h8: 50%"),
        ("Try h8: 60%\n1 0:16 94 3.35", "Try h8: 50%"),
        ("Try h8: 50%\n1 0:16 94 2.35", "1 0:16 94 3.35"),
        ("1 0:16 94 3.35\nTry h8: 50%", "1 0:16 94 3.35"),
    ],
)
def test_a_wrong_move_number_or_order_in_a_walk_through_is_found(printed, wrong):
    assert first_line_not_printed("Try h8: 50%\n...\n1 0:16 94 3.35", printed, 0.1) == wrong


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/start-*.md")), ids=lambda page: page.name)
def test_a_walk_throughs_commands_say_what_it_shows(page, tmp_path):
    text = page.read_text("utf-8")
    for name, source in re.findall(r"```py\n# (\w+\.py)\n(.*?)```", text, re.DOTALL):
        (tmp_path / name).write_text(source, encoding="utf-8")
    steps = re.findall(r"^\$ azjax (.*)\n((?:(?!\$|```).*\n)*)", text, re.MULTILINE)
    assert steps
    for command, shown in steps:
        words = shlex.split(command)
        typed = "\n".join(re.findall(r"^Your move: (.*)", shown, re.MULTILINE))
        result = azjax_command(*words, stdin=typed, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        # A terminal would show what was typed after each prompt.
        replies = iter(typed.splitlines())
        printed = re.sub("(?<=Your move: )", lambda _, r=replies: next(r, "") + "\n", result.stdout)
        # Another processor rounds differently, and so trains as if it had another seed. The
        # matches of such short runs may then come out either way.
        if words[0] == "match":
            assert not words_of(shown) - words_of(printed), command
            continue
        tolerance = 0.3 if words[0] == "train" else 0.05
        wrong = first_line_not_printed(shown, printed + result.stderr, tolerance)
        assert wrong is None, f"azjax {command} printed:\n{printed}"


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, names)
        promised = re.findall(r"# prints (.*)", example)
        printed = capsys.readouterr().out.splitlines()
        assert all(line in printed for line in promised)
    assert "azjax" in names


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_saved_with_its_pictures_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert any("image/" in kind for c in code for o in c.outputs for kind in o.get("data", ()))
    # Each line of the first cell gives a small budget in its comment.
    code[0].source, changed = re.subn(r"= .*# .*a quick check: (.*)", r"= \1", code[0].source)
    assert changed
    for study in re.findall(r'STUDY = "../(.*)"', "\n".join(cell.source for cell in code)):
        shutil.copytree(ROOT / study, tmp_path / study)
    (tmp_path / "notebooks").mkdir()
    nbclient.execute(notebook, cwd=tmp_path / "notebooks", timeout=600)
