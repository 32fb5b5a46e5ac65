"""Coupon allocation: one budget, and several coupons that each customer may get.

Of equally good coupons, the first is given. `solve --json` holds `value`, `α` under `prices`,
`capacity`, `used`, `coupons`, how many of each are `given`, and `x`, a row per customer.
"""
