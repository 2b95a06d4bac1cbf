"""A few of the random histories of `simulation.py`, most of which once failed. `make faults` plays more."""

import pytest
from simulation import play

SEEDS = {"true": [0, 666, 712], "lying": [1], "none": [2, 3, 44, 61, 70, 87, 135, 264, 567, 758]}


@pytest.mark.parametrize(("dates", "seed"), [(dates, seed) for dates, seeds in SEEDS.items() for seed in seeds])
def test_no_history_of_edits_and_faults_loses_or_spoils_a_page(dates, seed, tmp_path):
    play(seed, tmp_path, dates)
