"""Mechanisms that fit a synthetic data set to a workload."""
