"""The Space's entry point. It is the same as `polymath app`."""

import sys

from polymath.cli import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
