import sys

from tf1compat.cli import main

if __name__ == "__main__":
    sys.exit(main())
