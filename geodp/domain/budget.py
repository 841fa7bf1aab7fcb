"""The privacy budget."""

from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_BUDGET, MIN_BUDGET

WHOLE = 1_000_000
"""A budget is spent in whole *shares*, millionths of ε or, with Gaussian noise, of μ²."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much a release may reveal about any one privacy unit.

    Parameters
    ----------
    epsilon
        The privacy budget ε. Smaller is more private and noisier: 1 is a common choice, 0.1
        is strict, above 5 protects little. `geodp explain` shows what a value means.
    delta
        With --epsilon: use Gaussian noise, for (ε, δ)-differential privacy; with --user, only if
        that is the more accurate. Keep δ well under one over the number of people, such as 1e-8.
    mu
        Instead of --epsilon: use Gaussian noise, for μ-Gaussian differential privacy.
    """

    epsilon: float | None = None
    delta: float | None = None
    mu: float | None = None

    def __post_init__(self) -> None:
        if self.mu is not None and (self.epsilon, self.delta) != (None, None):
            raise GeodpError("Give either --mu, or --epsilon with or without --delta, not both.")
        if self.epsilon is None and self.mu is None:
            raise GeodpError(
                "Choose a privacy budget with --epsilon. It limits what anyone can learn about "
                "one person: 1 is a common choice, 0.1 is stricter and noisier. There is no "
                "default, because only you can weigh that. See `geodp explain --epsilon 1`."
            )
        if self.delta == 0:
            object.__setattr__(self, "delta", None)
        budgets = (MIN_BUDGET, MAX_BUDGET)
        for name, limits in {"epsilon": budgets, "mu": budgets, "delta": (1e-100, 0.1)}.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checks.number(f"--{name}", value, *limits))

    @property
    def gaussian(self) -> bool:
        return self.mu is not None or self.delta is not None

    def __str__(self) -> str:
        values = {"ε": self.epsilon, "δ": self.delta, "μ": self.mu}
        return ", ".join(f"{name} = {value:g}" for name, value in values.items() if value)
