#!/usr/bin/env bash
set -euo pipefail
# Corrfunc is compiled here, since conda-forge's build has no SIMD.
LDFLAGS="-Wl,-rpath,$CONDA_PREFIX/lib" python -m pip install "halotools>=0.9.3" \
    "${CICFLOW_SOURCE:?Set CICFLOW_SOURCE to the checkout, wheel or git URL of cicflow.}"
