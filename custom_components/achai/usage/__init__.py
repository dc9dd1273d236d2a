"""What the agents use and how they do: tokens, the budget, reply times."""
