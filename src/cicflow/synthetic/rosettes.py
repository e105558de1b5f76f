"""The footprint of DESI's One-Percent Survey, as 20 discs."""

import numpy as np

from cicflow.sky import SQUARE_DEGREE, tangent_basis, unit_vectors

# RA, Dec and imaging region of each rosette, by number.
ROSETTES = (
    (150.10, 2.182, "S"), (179.60, 0.0, "S"), (183.10, 0.0, "S"), (189.90, 61.8, "N"),
    (194.75, 28.2, "S"), (210.00, 5.0, "S"), (215.50, 52.5, "N"), (217.80, 34.4, "N"),
    (216.30, -0.6, "S"), (219.80, -0.6, "S"), (218.05, 2.43, "S"), (242.75, 54.98, "N"),
    (241.05, 43.45, "N"), (245.88, 43.45, "N"), (252.50, 34.5, "N"), (269.73, 66.02, "N"),
    (194.75, 24.7, "S"), (212.80, -0.6, "S"), (269.73, 62.52, "N"), (236.10, 43.45, "N"),
)  # fmt: skip
CENTRES = unit_vectors(*np.array([rosette[:2] for rosette in ROSETTES]).T)
IS_NORTH = np.array([rosette[2] == "N" for rosette in ROSETTES])
AREA = 173.3 / len(ROSETTES)  # deg²
RADIUS = float(np.arccos(1 - AREA * SQUARE_DEGREE / (2 * np.pi)))  # radians


def rosette_randoms(
    density: float, rng: np.random.Generator, rosettes: int = len(ROSETTES)
) -> tuple[np.ndarray, np.ndarray]:
    """Directions (N, 3) at ``density`` per deg² in the first ``rosettes``, and each one's number."""
    each = round(density * AREA)
    directions = []
    for centre in CENTRES[:rosettes]:
        height, turn = rng.uniform(np.cos(RADIUS), 1, each), rng.uniform(0, 2 * np.pi, each)
        width = np.sqrt(1 - height**2)
        local = np.column_stack([width * np.cos(turn), width * np.sin(turn), height])
        directions.append(local @ tangent_basis(centre))
    return np.concatenate(directions), np.repeat(np.arange(rosettes, dtype=np.int32), each)
