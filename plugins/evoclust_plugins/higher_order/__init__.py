"""The methods in Ramanathan and Guan's *Multi-order Neurons for evolutionary higher order
clustering and growth*.

Their printed rules put nearly every row in one cluster. Each strategy keeps that rule as
``rule="printed"`` and defaults to a small repair.
"""
