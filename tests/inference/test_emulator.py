import numpy as np
import pytest

from cicflow.inference.emulator import Emulator, Examples

CHEAP = 3
DIRECTIONS = np.random.default_rng(0).normal(size=(2, CHEAP + 48))


def summaries(places):
    return np.exp(0.1 * np.asarray(places) @ DIRECTIONS)


def vectors(places):
    return np.column_stack([summaries(places)[:, 1], np.sin(places[:, 0]) * places[:, 1]])


@pytest.fixture
def emulator():
    known = np.random.default_rng(1).normal(size=(200, 2))
    return Emulator.train(Examples(summaries(known), vectors(known)), np.array([[0, 0], [1, 0], [0, 0]]))


def test_cheap_entries_are_exact_and_costly_ones_are_interpolated(emulator):
    places = np.random.default_rng(2).uniform(-1, 1, (50, 2))
    miss = np.abs(emulator.vectors(summaries(places)) - vectors(places)).max(axis=0)
    assert miss[0] < 1e-12 and miss[1] < 0.01


def test_new_training_points_go_to_each_place_that_is_unlike_the_known_ones(emulator):
    outliers = [[9, 0], [9.01, 0], [0, -7]]
    candidates = summaries(np.vstack([outliers, np.random.default_rng(2).normal(size=(200, 2))]))
    assert set(emulator.farthest(candidates, 2)) in ({0, 2}, {1, 2})
