"""Which statistics inform which parameters: the random-forest and SHAP study of appendix 6."""

from dataclasses import dataclass

import numpy as np

from cicflow.storage import Product


@dataclass(frozen=True)
class Importance(Product):
    """SHAP values of each feature for each parameter's forest."""

    parameters: list[str]
    kinds: list[str]  # of each feature: its block
    places: list[float]  # its r_p, order or N
    features: np.ndarray  # (points, features) noisy predictions
    shap: np.ndarray  # (parameters, points, features)
    synthetic_galaxies: bool
    synthetic_halos: bool
