"""Battleship strategies, trained agents, and fair comparisons between them."""

from battleship_agents.comparison import compare, compare_all_games
from battleship_agents.diagnosis.diagnosing import diagnose
from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.evaluation import evaluate, evaluation_seed
from battleship_agents.export import export_games, read_games
from battleship_agents.odds.agent import SamplingWarning
from battleship_agents.odds.counter import TooManyLayoutsError, posterior
from battleship_agents.page.document import Report
from battleship_agents.parallel.errands import WorkerError
from battleship_agents.policies.loading import as_agent
from battleship_agents.rangefinder.locating import locate
from battleship_agents.referee.schedule import OpponentFaultError
from battleship_agents.registry import AGENT_NAMES, UnsuitedRulesError, make_agent
from battleship_agents.results import Comparison, Evaluation
from battleship_agents.round_robin import RoundRobin, round_robin
from battleship_agents.tables import FiringTableWarning

__all__ = [
    "AGENT_NAMES",
    "Comparison",
    "Diagnosis",
    "Evaluation",
    "FiringTableWarning",
    "OpponentFaultError",
    "Report",
    "RoundRobin",
    "SamplingWarning",
    "TooManyLayoutsError",
    "UnsuitedRulesError",
    "WorkerError",
    "as_agent",
    "compare",
    "compare_all_games",
    "diagnose",
    "evaluate",
    "evaluation_seed",
    "export_games",
    "locate",
    "make_agent",
    "posterior",
    "read_games",
    "round_robin",
]
