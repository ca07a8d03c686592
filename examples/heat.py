#!/usr/bin/env python3
"""Heat spreads over a plate that wraps from left to right, between a hot and a cold wall.

Run it as `mpirun -n 4 python -m mpi4py heat.py`. Each rank solves one block. Rank 0 then gathers
the blocks, and compares them with a solution of its own.
"""

import argparse

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import stridepack

Grid = NDArray[np.float64]


def initial(rows: int, columns: int) -> Grid:
    """With a frame of ghosts, whose first and last rows are the walls."""
    plate = np.zeros((rows + 2, columns + 2))
    plate[0] = 1
    plate[rows // 3 : 2 * rows // 3, 1 : columns // 2] = 5
    return plate


def diffuse(u: Grid, new: Grid) -> None:
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    new[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + around)


def solve_alone(rows: int, columns: int, steps: int) -> Grid:
    u, new = initial(rows, columns), initial(rows, columns)
    for _ in range(steps):
        u[:, 0], u[:, -1] = u[:, -2], u[:, 1]
        diffuse(u, new)
        u, new = new, u
    return u[1:-1, 1:-1]


def solve(cart: MPI.Cartcomm, rows: int, columns: int, steps: int) -> Grid:
    """The whole plate on rank 0, and an empty array on the others."""
    place = list(zip((rows, columns), cart.coords, cart.dims, strict=True))
    top, left = (length * index // ranks for length, index, ranks in place)
    bottom, right = (length * (index + 1) // ranks for length, index, ranks in place)
    u = initial(rows, columns)[top : bottom + 2, left : right + 2].copy()
    new = u.copy()

    halo = stridepack.Halo(cart, u, width=1, corners=False)
    for _ in range(steps):
        halo.exchange(u)
        diffuse(u, new)
        u, new = new, u

    plate = np.empty((rows, columns) if cart.rank == 0 else (0, 0))
    stridepack.Redistribution(cart, plate, (0, 0), u[1:-1, 1:-1], (top, left)).run()
    return plate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--columns", type=int, default=71)
    parser.add_argument("--steps", type=int, default=100)
    size = vars(parser.parse_args())

    world = MPI.COMM_WORLD
    cart = world.Create_cart(MPI.Compute_dims(world.size, 2), periods=[False, True])
    plate = solve(cart, **size)
    if cart.rank == 0:
        if not np.array_equal(plate, solve_alone(**size)):
            raise SystemExit("the result differs from that of one process")
        print(f"The mean temperature is {plate.mean():.6f}, as on one process.")


if __name__ == "__main__":
    main()
