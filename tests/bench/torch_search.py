"""The jobs as a PyTorch user would write them: torch_search.py knn BASE QUERIES OUT, or kmeans POINTS START OUT."""

import os
import sys
from pathlib import Path

import numpy as np
import torch


def neighbours(base: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
    return torch.cat([torch.cdist(some, base).topk(10, largest=False).indices for some in queries.split(4096)])


def centres(points: torch.Tensor, means: torch.Tensor) -> torch.Tensor:
    for _ in range(20):
        labels = torch.cdist(points, means).argmin(dim=1)
        counts = torch.bincount(labels, minlength=len(means))[:, None]
        means = torch.where(counts > 0, torch.zeros_like(means).index_add_(0, labels, points) / counts, means)
    return means


def main() -> None:
    name, *inputs, path = sys.argv[1:]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    result = {"knn": neighbours, "kmeans": centres}[name](
        *(torch.from_numpy(np.load(file)).to(device) for file in inputs)
    )
    with Path(path).open("wb") as output:
        np.save(output, result.cpu().numpy())
        output.flush()
        os.fsync(output.fileno())


if __name__ == "__main__":
    main()
