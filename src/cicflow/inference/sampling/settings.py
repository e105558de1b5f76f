"""The settings of a chain. Planning a run reads them, so this module does not import emcee."""

from dataclasses import dataclass

from cicflow.errors import InputError, check_limit


@dataclass(frozen=True)
class Sampling:
    """How to sample; `cicflow.fit` describes the fields."""

    walkers: int = 32
    steps: int | None = None
    burn_in: int = 100
    autocorrelation_times: float = 50
    effective_samples: float = 2000
    max_steps: int = 50_000
    emulate: bool = True
    sampler: str = "emcee"

    def check(self, free: int) -> None:
        """Refuse settings that cannot give a chain for so many free parameters."""
        if self.sampler not in ("emcee", "nuts"):
            raise InputError(f"`fit.sampler` must be emcee or nuts; got {self.sampler!r}.")
        if self.walkers < max(2 * free + 2, 8) or self.walkers % 2:
            raise InputError(
                f"`fit.walkers` is {self.walkers}; {free} free parameters need an even number, "
                f"at least {max(2 * free + 2, 8)}."
            )
        length = self.steps or self.max_steps
        check_limit("`fit.walkers`", self.walkers, 4096)
        check_limit("The chain's length, `fit.steps` or `fit.max_steps`,", length, 1e6)
        if self.burn_in + 10 > length:
            raise InputError(f"`fit.burn_in` is {self.burn_in} steps, of a chain of only {length}.")
