from battleship_agents.registry import AGENT_NAMES, UnsuitedRulesError, make_agent
