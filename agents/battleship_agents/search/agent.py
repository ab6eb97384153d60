"""The `search` agent."""

from battleship_agents.odds.agent import PosteriorAgent


class SearchAgent(PosteriorAgent):
    name = "search"


class FastSearchAgent(SearchAgent):
    name = "search-fast"
