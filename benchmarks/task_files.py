"""How long `polymath tasks FILE --json` takes on a large file, in each format.

    python benchmarks/task_files.py [--rows 100000] [--json]

Times are wall clock, and include starting Python and printing every task.
"""

import argparse
import csv
import json
import time
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
from harness import report, run_python, scratch

HEADER = ("question", "answer", "difficulty")


def write_files(folder: Path, count: int) -> list[Path]:
    tiers = ("easy", "medium", "hard")
    rows = [
        (f"A shelf holds {n} books and gains 17 more. How many has it?", n + 17, tiers[n % 3])
        for n in range(count)
    ]
    records = [dict(zip(HEADER, row, strict=True)) for row in rows]
    with (folder / "tasks.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *rows])
    lines = "".join(json.dumps(record) + "\n" for record in records)
    (folder / "tasks.jsonl").write_text(lines, encoding="utf-8")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (HEADER, *rows):
        sheet.append(row)
    book.save(folder / "tasks.xlsx")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), folder / "tasks.parquet")
    return sorted(folder.glob("tasks.*"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the reading of large task files.")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    figures: dict[str, float] = {"rows": options.rows}
    with scratch() as folder:
        for path in write_files(folder, options.rows):
            start = time.perf_counter()
            output, _ = run_python(["-m", "polymath", "tasks", path, "--json"])
            figures[f"{path.suffix[1:]}_seconds"] = round(time.perf_counter() - start, 1)
            if output.count("\n") != options.rows:
                raise SystemExit(f"{path.name} lost rows, so these times mean nothing.")
    report(figures, options.json)


if __name__ == "__main__":
    main()
