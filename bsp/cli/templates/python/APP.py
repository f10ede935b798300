"""Spreads heat along a rod, of which each peer holds one piece."""

import numpy as np

import bsp


def main(peer: bsp.Peer, cells: int = 1000, steps: int = 100) -> float:
    """Runs in every peer, and returns the temperature of the hottest cell."""
    mine = peer.split(cells)
    # Each piece has one more cell at both ends, for a copy of its neighbour's edge.
    rod = np.zeros(len(mine) + 2)
    if cells // 2 in mine:
        rod[1 + mine.index(cells // 2)] = 100

    # A checkpoint holds what is named here, so a job that has lost a peer carries on where it was.
    for _ in peer.rounds(steps, rod=rod):
        if peer.index > 0:
            peer.send(peer.index - 1, rod[1])
        if peer.index < peer.count - 1:
            peer.send(peer.index + 1, rod[-2])
        peer.sync()
        for sender, edge in peer.messages():
            rod[0 if sender < peer.index else -1] = edge
        rod[1:-1] += 0.25 * (rod[:-2] - 2 * rod[1:-1] + rod[2:])

    return float(peer.all_reduce(rod[1:-1].max(), "max"))


if __name__ == "__main__":
    print(bsp.run(main)[0])
