"""Write the list of the files that `polymath deploy` uploads: those that git tracks."""

import subprocess

from polymath.serving.space import FILE_LIST, FOLDERS, LOOSE_FILES, beside_the_package


def tracked() -> list[str]:
    command = ["git", "ls-files", "-z", "--", *LOOSE_FILES, *FOLDERS]
    names = subprocess.check_output(command, cwd=beside_the_package(), encoding="utf-8")
    return sorted(set(names.split("\0")) - {""})


if __name__ == "__main__":
    FILE_LIST.write_text("".join(f"{name}\n" for name in tracked()), "utf-8")
