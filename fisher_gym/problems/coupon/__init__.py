"""Coupon allocation: one budget, and several coupons that each customer may get."""
