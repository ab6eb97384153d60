"""Playing evaluation games, whatever the policies in them do, and what the games show."""

from battleship_agents.adapters.resolver import AgentLike, agent_name, as_agent, own_rules
from battleship_agents.evaluation.api import evaluate
from battleship_agents.evaluation.runner import Progress
from battleship_agents.evaluation.trial import evaluation_seed

__all__ = ["AgentLike", "Progress", "agent_name", "as_agent", "evaluate", "evaluation_seed", "own_rules"]
