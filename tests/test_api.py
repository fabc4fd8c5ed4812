import re
import subprocess
import sys
from pathlib import Path

from polymath import api

MANUAL = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()


def test_every_public_name_is_in_the_manual():
    assert [name for name in api.__all__ if not re.search(rf"`{name}\b", MANUAL)] == []


def test_importing_it_loads_no_model_library_and_no_page():
    code = "import sys, polymath.api; print({'torch', 'gradio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_manuals_examples_run(tiny, tmp_path, capsys):
    code = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.S))
    code = code.replace("HuggingFaceTB/SmolLM2-135M-Instruct", tiny())
    exec(code.replace("my-run", str(tmp_path / "run")), {})
    printed = capsys.readouterr().out
    assert printed.startswith("correct\nwrong\n")
    assert "is more accurate" in printed
    assert printed.endswith("finished\n")
