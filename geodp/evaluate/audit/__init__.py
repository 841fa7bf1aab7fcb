"""Evidence that geodp keeps its promise, gathered on synthetic data. No ledger is charged."""

from geodp.evaluate.audit.bounding import BOUNDINGS, CHOICES
from geodp.evaluate.audit.differencing import differencing_attacks
from geodp.evaluate.audit.formats import FORMATS
from geodp.evaluate.audit.gates import gate_audit
from geodp.evaluate.audit.membership import Game, membership_game, noise_is_fresh
from geodp.evaluate.audit.neighbours import BUDGETS, SETTINGS
from geodp.evaluate.audit.picks import picks_are_independent
from geodp.evaluate.audit.replay import (
    Replay,
    bounding_audit,
    format_audit,
    replay_audit,
    table_audit,
)
from geodp.evaluate.audit.sensitivity import Sensitivity, sensitivity
from geodp.evaluate.audit.tables import TABLES, UNITS, units_of

__all__ = [
    "BOUNDINGS",
    "BUDGETS",
    "CHOICES",
    "FORMATS",
    "SETTINGS",
    "TABLES",
    "UNITS",
    "Game",
    "Replay",
    "Sensitivity",
    "bounding_audit",
    "differencing_attacks",
    "format_audit",
    "gate_audit",
    "membership_game",
    "noise_is_fresh",
    "picks_are_independent",
    "replay_audit",
    "sensitivity",
    "table_audit",
    "units_of",
]
