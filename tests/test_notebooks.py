"""The tutorials run in a real kernel, as they are. The first trains the README's recipe in full."""

import re

import pytest
from test_manual import NOTEBOOKS, README, blocks, cells

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")
each_notebook = pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)


def pictures_in(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return sum(any(kind.startswith("image/") for kind in output.get("data", ())) for output in outputs)


@pytest.mark.slow
@pytest.mark.timeout(900)  # the first trains for minutes on a busy machine
@each_notebook
def test_it_runs_and_shows_the_table_and_a_chart(file, tmp_path):
    notebook = nbformat.read(file, as_version=4)
    assert pictures_in(notebook) >= 2, "store its outputs, which the site and a git host show"
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert pictures_in(notebook) >= 2


@each_notebook
def test_its_stored_outputs_name_no_folder_of_one_machine(file):
    assert [
        path for path in ("/home/", "/tmp/", "/root/", "/Users/") if path in file.read_text("utf-8")
    ] == []


def test_the_first_tutorial_has_the_readmes_recipe():
    recipe = next(code for code in blocks(README, "python") if "PPO(" in code)
    arguments, learn = re.search(r"(PPO\(.*?)\)(\.learn\(.*?\))", recipe).groups()
    assert any(arguments in cell and learn in cell for cell in cells(NOTEBOOKS[0]))
