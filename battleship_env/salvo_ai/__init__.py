"""SalvoAI, the heuristic opponent. Its kernels take a view and a mask, never a game, so it cannot peek."""
