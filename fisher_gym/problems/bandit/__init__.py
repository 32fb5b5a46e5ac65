"""Bandits with knapsacks: arms with unknown rewards that use up resources.

`solve --json` holds `value`, the `resources` with their `prices`, `capacity` and `used`, the `arms`
with their `pulls`, and the `horizon`. The scaled env ranks the arms by optimistic payoff per share
of the remaining stock, and its action `k` pulls the arm of rank `k`.
"""
