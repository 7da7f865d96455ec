"""Export a negative binomial regression once, and run the file in onnxruntime without its library and with it.

Run it as: python examples/pytorch/with_kernels.py [FOLDER]
"""

import sys
import timeit
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch

import qnetc.pytorch


class NegativeBinomialRegression(torch.nn.Module):
    """The log-likelihood of the counts of many genes in each cell. It takes lgamma three times."""

    def __init__(self, features: int, genes: int) -> None:
        super().__init__()
        self.logits, self.log_shape = torch.nn.Linear(features, genes), torch.nn.Linear(features, genes)

    def forward(self, features: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        model = torch.distributions.NegativeBinomial(self.log_shape(features).exp(), logits=self.logits(features))
        return model.log_prob(counts).sum(-1)


def serve(model: Path, library: Path | None) -> ort.InferenceSession:
    """All that a server needs. It does not import qnetc."""
    options = ort.SessionOptions()
    if library:
        options.register_custom_ops_library(str(library.absolute()))
    return ort.InferenceSession(model, options, ["CPUExecutionProvider"])


def main(folder: str = ".") -> None:
    torch.manual_seed(0)
    module = NegativeBinomialRegression(8, 256).eval()
    features, counts = torch.randn(256, 8), torch.randint(0, 50, (256, 256)).float()

    model, library = Path(folder, "counts.onnx"), Path(folder, "counts.so")
    batch = [{0: torch.export.Dim.DYNAMIC}] * 2
    qnetc.pytorch.export(module, (features[:8], counts[:8]), model, kernels=library, dynamic_shapes=batch)

    expected = module(features, counts).detach().numpy()
    feeds = {"features": features.numpy(), "counts": counts.numpy()}
    for title, session in (("without", serve(model, None)), ("with", serve(model, library))):
        np.testing.assert_allclose(session.run(None, feeds)[0], expected, rtol=1e-5)
        seconds = min(timeit.repeat(lambda session=session: session.run(None, feeds), number=1, repeat=9))
        print(f"{title} the library: {seconds * 1e3:.2f} ms, and the same answers as eager PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:2])
