"""A few of the random histories of `simulation.py`, the last eight of which once failed. `make faults` plays more."""

import pytest
from simulation import play


@pytest.mark.parametrize("seed", [*range(4), 44, 61, 70, 87, 135, 264, 567, 758])
def test_no_history_of_edits_and_faults_loses_or_spoils_a_page(seed, tmp_path):
    play(seed, tmp_path, {0: "true", 1: "lying"}.get(seed, "none"))
