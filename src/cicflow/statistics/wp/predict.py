"""w_p is predicted as any pair statistic is."""

from cicflow.statistics.pairs.predict import PairTable

__all__ = ["PairTable"]
