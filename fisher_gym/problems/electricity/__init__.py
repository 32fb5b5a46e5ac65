"""An electricity market: one price buys power from suppliers whose costs are private.

Cost regret is the cost less the least cost, and payment regret is `p·production − p*·demand`. Both
are negative when too little is bought, so neither can rank alone. The shortfall is ours, and is
never negative, because the cap is at least every clearing price.

Give a supplier with a piecewise cost a row per piece, and repeat a period to make it likelier.
`solve --json` holds the least cost of all the periods as `value`, each of the `suppliers`'
`production` and the periods' `clearing_prices`, all averaged over the `scenarios`. In the scaled
env, the action `a` multiplies the last price by `4ᵃ`.
"""
