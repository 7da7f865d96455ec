"""Formulas that do not separate into functions of one quantity, as Taylor models on cells in all their inputs.

A model's interval may be infinite, where the formula has a pole or overflows. It is NaN where the formula may be
undefined. A model of which only the interval is known has an error that is not finite.
"""
