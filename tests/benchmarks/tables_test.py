"""The arithmetic of the tables, on counters whose results are easy to work out."""

import unittest

import tables
from bench import GROUPS
from document import parse_tables, split_page
from summary import SUMMARY_PAGE, summary
from tables import Race


def race(workload: str, direction: str = "pack", **counters: float) -> Race:
    return Race("set", workload, direction, [{"bytes": 2048, "transpose": 0, **counters}])


def against_hand(plain: float, transposed: float) -> list[Race]:
    return [race("a", mpi=plain, hand=1), race("t", mpi=10 * transposed, hand=10, transpose=1)]


class TablesTest(unittest.TestCase):
    def test_ratios_are_taken_within_each_run(self) -> None:
        runs = [{"a": 1.0, "b": 2.0}, {"a": 30.0, "b": 10.0}, {"a": 8.0, "b": 20.0}]
        self.assertEqual(Race("set", "w", "pack", list(runs)).ratio("a", "b"), 0.5)

    def test_units_keep_three_digits(self) -> None:
        self.assertEqual(tables.duration(12.34), "12.3 ns")
        self.assertEqual(tables.duration(999_700), "1 ms")
        self.assertEqual(tables.size(1000), "0.977 KiB")
        self.assertEqual(tables.figure(0.01234), "0.012")

    def test_directions_stand_side_by_side(self) -> None:
        text = tables.pack_tables(
            [
                race("a", stridepack=8, hand=4, mpi=16, memcpy=2),
                race("a", "unpack", stridepack=3, hand=1, mpi=3, memcpy=1),
                race("t", stridepack=1, hand=8, mpi=8, memcpy=1, transpose=1),
            ]
        )
        self.assertEqual(
            [",".join(row) for row in parse_tables(text)[0][1:]],
            [
                "a,2 KiB,8 ns,2.00,0.50,4.00,3 ns,3.00,1.00,3.00",
                "t,2 KiB,1 ns,0.12,0.12,1.00,,,,",
                "**geometric mean**,,,0.50,0.25,2.00,,3.00,1.00,3.00",
                "**without transposes**,,,2.00,0.50,4.00,,3.00,1.00,3.00",
            ],
        )

    def test_sizes_of_a_copy_stand_side_by_side(self) -> None:
        text = tables.copy_table(
            [
                Race("a", "1B", runs=[{"copy": 2, "message": 3}]),
                Race("a", "2B", runs=[{"copy": 8, "message": 4}]),
                Race("b", "2B", runs=[{"copy": 1, "message": 4}]),
            ]
        )
        self.assertEqual(
            [",".join(row) for row in parse_tables(text)[0]],
            ["layouts,1B,speed-up,2B,speed-up", "a,2 ns,1.50,8 ns,0.50", "b,,,1 ns,4.00"],
        )

    def test_the_best_peer_is_picked_row_by_row(self) -> None:
        text = tables.peer_tables(
            against_hand(2, 0.125), {"X": against_hand(1, 9), "Y": against_hand(4, 4)}
        )
        self.assertEqual(
            [",".join(row) for row in parse_tables(text)[0]],
            [
                "set,X,Y,best peer,stridepack,speed-up",
                "a pack,1.00,4.00,1.00,2.00,0.50",
                "t pack,9.00,4.00,4.00,0.12,32.00",
                "**geometric mean**,3.00,4.00,2.00,0.50,4.00",
                "**without transposes**,1.00,4.00,1.00,2.00,0.50",
            ],
        )
        self.assertIn("mean: 4.00 times as fast as the best peer, and 2.00 times", text)
        self.assertIn("Worst row: a pack (0.50).", text)
        self.assertIn("lost to the best peer: a pack (0.50).", text)

    def test_each_group_has_a_page_with_tables(self) -> None:
        for group in GROUPS:
            self.assertTrue(parse_tables(split_page(group)[1]), group)

    def test_the_summary_agrees_with_the_pages(self) -> None:
        self.assertIn(summary(), SUMMARY_PAGE.read_text("utf-8"), "./dev chart remakes it")


if __name__ == "__main__":
    unittest.main()
