"""Running a model for real. Nothing here proves anything: a run can only refute, or show another graph to prove."""

import os

# Runtimes send telemetry unless these are set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
