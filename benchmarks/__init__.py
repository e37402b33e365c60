"""Measurements, each one command: python -m benchmarks.NAME. docs/ holds the figures."""

import os

# As `kfdad` itself does, and the same for the peers.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
