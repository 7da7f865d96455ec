"""One run of a whole host in onnxruntime, on the CPU, whatever the size of its weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from qnetc.errors import InputError
from qnetc.runtime.sessions import run_on_arrays


def run_host(
    host: onnx.ModelProto, folder: Path | None, feeds: Mapping[str, np.ndarray], outputs: Sequence[str]
) -> list[np.ndarray]:
    """`folder` holds the host's external data."""
    options = ort.SessionOptions()
    options.log_severity_level = 4
    if folder is not None:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder.absolute()))
    try:
        session = ort.InferenceSession(host.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions share no base of their own
        raise InputError(f"the host does not load in onnxruntime: {error}") from None
    try:
        return run_on_arrays(session, feeds, outputs)
    except Exception as error:
        raise InputError(f"the host fails on these inputs: {error}") from None
