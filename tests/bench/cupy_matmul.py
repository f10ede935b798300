"""The file-to-file job as a CuPy user would write it: cupy_matmul.py A B C."""

import os
import sys
from pathlib import Path

import cupy  # type: ignore[import-not-found]
import numpy as np


def main() -> None:
    a, b = (cupy.asarray(np.load(path, mmap_mode="r")) for path in sys.argv[1:3])
    with Path(sys.argv[3]).open("wb") as output:
        np.save(output, cupy.asnumpy(a @ b))
        output.flush()
        os.fsync(output.fileno())


if __name__ == "__main__":
    main()
