"""Online linear programming: orders bid for bundles of resources.

`solve` takes each row once, or `count` times. Its JSON holds `value`, `resources`, their shadow
`prices`, `capacity`, `used` and `x`. On problems 0, 1 and 2 of Chu and Beasley's `mknapcb1.txt`,
`value` is the published 24585.902722, 24538.208990 and 23895.828928.

A bid within a relative 1e-9 of its bundle's price is a tie, and is not filled. The scaled env maps
the action −1 to the price 0, and 0 to the reference price `r_i = E[π]/(m·E[a_i])`.
"""
