"""Finding a posterior: a proposal and an emulator that cover all of it, tails included.

The search anneals from the whole prior, so it keeps thin tails and minor peaks that a local one would miss.
"""

import logging

import numpy as np

from cicflow.inference.emulator import Examples
from cicflow.inference.sampling.importance import DRAWS_PER_ROUND, ImportanceSampler
from cicflow.inference.sampling.mixture import Mixture
from cicflow.inference.sampling.moves import draw
from cicflow.inference.target import Target
from cicflow.progress import progress

log = logging.getLogger(__name__)

# Effective draws for each free parameter: that each step of cooling leaves, and that end the search.
COOLING_EFFECTIVE = 25
FINAL_EFFECTIVE = 130
MAX_COOLING_ROUNDS = 100
MIN_FINAL_ROUNDS = 2
MAX_FINAL_ROUNDS = 12
# Costly statistics enter at this temperature. An emulator gives too low a likelihood where it is untrained,
# which a check among the posterior's own samples cannot reveal, so it is trained on a wider distribution.
EMULATOR_TEMPERATURE = 6.0
# New examples in a round: at first, while the scatter of ln L exceeds LOW_SCATTER x temperature, and after.
FIRST_EXAMPLES = 96
MANY_EXAMPLES = 56
FEW_EXAMPLES = 16
LOW_SCATTER = 0.3
MAX_FINAL_SCATTER = 0.4
# Samples among which outlying examples are chosen, and draws that each new emulator evaluates again.
CANDIDATE_COUNT = 512


class Search:
    """The state of the search for one posterior, which is run on construction.

    Parameters
    ----------
    target : Target
    rough : Target
        The posterior of cheap statistics, which serves above EMULATOR_TEMPERATURE if ``target`` is costly.
    examples : Examples or None
        From an earlier fit of the same table and statistics.
    rng : Generator

    Attributes
    ----------
    target : Target
        With its emulator, if it is costly.
    mixture : Mixture
        Fitted to the posterior.
    """

    mixture: Mixture

    def __init__(
        self, target: Target, rough: Target, examples: Examples | None, rng: np.random.Generator
    ) -> None:
        self.target = rough
        self.examples = examples
        self.rng = rng
        self.sampler = ImportanceSampler(rough, *rough.prior.bounds, rng)
        if target.is_costly:
            self._anneal(EMULATOR_TEMPERATURE)
            self.target = target.trained(examples)
            self._train_emulator(self.sampler.resample(), at_outskirts=True)
            self.sampler.reevaluate(self.target, DRAWS_PER_ROUND, drop_others=True)
            # The costly statistics may narrow the posterior so far that the temperature must first rise.
            temperatures = EMULATOR_TEMPERATURE * 2.0 ** np.arange(12)
            counts = [
                min(self.sampler.count_effective(value), COOLING_EFFECTIVE / 2) for value in temperatures
            ]
            self.sampler.temperature = float(temperatures[np.argmax(counts)])
            self.sampler.run_round(self.target)
        self._anneal(1)
        self.refine()

    def refine(self, chain_samples: np.ndarray | None = None) -> None:
        """Run rounds at temperature 1, until the draws and the emulator suffice.

        ``chain_samples`` (count, free) are from a chain that mixed slowly or disagreed with the table.
        """
        scatter = np.inf if self.target.emulator else 0.0
        for round_number in range(1, MAX_FINAL_ROUNDS + 1):
            if scatter > MAX_FINAL_SCATTER or (self.target.emulator and round_number <= MIN_FINAL_ROUNDS):
                samples = self.sampler.resample() if chain_samples is None else chain_samples
                scatter = self._train_emulator(samples, at_outskirts=round_number == 1)
            self.sampler.run_round(self.target, chain_samples)
            effective_count = self.sampler.count_effective(1)
            log.debug("Scatter %.2f; %.0f effective draws for each parameter", scatter, effective_count)
            is_sufficient = scatter <= MAX_FINAL_SCATTER and effective_count > FINAL_EFFECTIVE
            if round_number >= MIN_FINAL_ROUNDS and is_sufficient:
                break
        self.mixture = self.sampler.fit_mixture(chain_samples)

    def add_examples(self, examples: Examples) -> None:
        """Train the emulator again, on its earlier examples and these."""
        self.examples = examples if self.examples is None else Examples.join([self.examples, examples])
        self.target = self.target.trained(self.examples)

    def _anneal(self, final_temperature: float) -> None:
        with progress("Finding the posterior") as bar:
            for _ in range(MAX_COOLING_ROUNDS):
                self.sampler.cool(final_temperature, COOLING_EFFECTIVE)
                log.debug("Temperature %.3g", self.sampler.temperature)
                if self.sampler.temperature == final_temperature:
                    break
                if self.target.emulator:
                    self._train_emulator(self.sampler.resample(), at_outskirts=True)
                self.sampler.run_round(self.target)
                bar.update()
        # After too many rounds, the chain's own test of convergence decides.
        self.sampler.temperature = final_temperature

    def _train_emulator(self, samples: np.ndarray, at_outskirts: bool) -> float:
        """Train on some of ``samples``. Return the scatter of the error in ln L on those, before training."""
        target = self.target
        assert target.emulator is not None
        if self.examples is None:
            self.add_examples(target.examples(draw(samples, FIRST_EXAMPLES, self.rng)))
            return np.inf
        points = draw(samples, CANDIDATE_COUNT, self.rng)
        if at_outskirts:
            points = points[target.emulator.farthest(target.summaries(points), MANY_EXAMPLES)]
        examples = [target.examples(points[:FEW_EXAMPLES])]
        errors = target.emulator_errors(points[:FEW_EXAMPLES], examples[0])
        if np.std(errors) > LOW_SCATTER * self.sampler.temperature:
            further_points = points[FEW_EXAMPLES:MANY_EXAMPLES]
            examples.append(target.examples(further_points))
            errors = np.append(errors, target.emulator_errors(further_points, examples[1]))
        self.add_examples(Examples.join(examples))
        # A draw that an earlier emulator overrated would otherwise keep its weight.
        self.sampler.reevaluate(self.target, CANDIDATE_COUNT)
        return float(np.std(errors))
