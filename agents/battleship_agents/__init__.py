"""Battleship strategies, trained agents, and fair comparisons between them."""

from battleship_agents.advice import Advice, advise
from battleship_agents.comparison.api import compare, compare_all_games, round_robin
from battleship_agents.comparison.ranking import Comparison
from battleship_agents.comparison.ratings import RoundRobin
from battleship_agents.diagnosis import diagnose
from battleship_agents.diagnosis.findings import Diagnosis
from battleship_agents.evaluation.api import evaluate
from battleship_agents.evaluation.results import Evaluation
from battleship_agents.evaluation.runner import OpponentFaultError
from battleship_agents.evaluation.spec import evaluation_seed
from battleship_agents.exploitability.api import exploit
from battleship_agents.exploitability.hardest import HardestMix, hardest_mix
from battleship_agents.exploitability.reply import Reply
from battleship_agents.exploitability.result import Attack
from battleship_agents.exploitability.solving import Solution, solve
from battleship_agents.export import export_onnx
from battleship_agents.language import inspect_task
from battleship_agents.language.chats import record_text
from battleship_agents.language.trl import trl_environment
from battleship_agents.loading.hiders import as_hider
from battleship_agents.loading.names import make_agent
from battleship_agents.loading.registry import AGENT_NAMES
from battleship_agents.loading.resolver import as_agent, sampling
from battleship_agents.loading.text import TextAgent
from battleship_agents.offline import record
from battleship_agents.parallel.pool import WorkerError
from battleship_agents.players.heuristics.memory import ReferenceScores, reference_scores
from battleship_agents.players.heuristics.rangefinder import locate
from battleship_agents.players.odds.agent import SamplingWarning
from battleship_agents.players.odds.counter import TooManyLayoutsError, posterior
from battleship_agents.players.odds.states import sample_states
from battleship_agents.reporting.exports import export_games, read_games
from battleship_agents.reporting.report import Report
from battleship_agents.tables import FiringTableWarning
from battleship_env.agent import UnsuitedRulesError

__all__ = [
    "AGENT_NAMES",
    "Advice",
    "Attack",
    "Comparison",
    "Diagnosis",
    "Evaluation",
    "FiringTableWarning",
    "HardestMix",
    "OpponentFaultError",
    "ReferenceScores",
    "Reply",
    "Report",
    "RoundRobin",
    "SamplingWarning",
    "Solution",
    "TextAgent",
    "TooManyLayoutsError",
    "UnsuitedRulesError",
    "WorkerError",
    "advise",
    "as_agent",
    "as_hider",
    "compare",
    "compare_all_games",
    "diagnose",
    "evaluate",
    "evaluation_seed",
    "exploit",
    "export_games",
    "export_onnx",
    "hardest_mix",
    "inspect_task",
    "locate",
    "make_agent",
    "posterior",
    "read_games",
    "record",
    "record_text",
    "reference_scores",
    "round_robin",
    "sample_states",
    "sampling",
    "solve",
    "trl_environment",
]
