"""Export a Poisson regression, whose log-likelihood needs lgamma, and compare it with eager PyTorch.

Run it as: python examples/pytorch/poisson.py [OUTPUT]
"""

import sys

import numpy as np
import torch

import qnetc.pytorch


class PoissonRegression(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.log_rate = torch.nn.Linear(4, 1)

    def forward(self, features: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        log_rate = self.log_rate(features).squeeze(-1)
        return counts * log_rate - log_rate.exp() - torch.lgamma(counts + 1)


def main(output: str = "poisson.onnx") -> None:
    torch.manual_seed(0)
    model = PoissonRegression().eval()
    features, counts = torch.randn(1000, 4), torch.randint(0, 1000, (1000,)).float()

    batch = [{0: torch.export.Dim.DYNAMIC}] * 2
    exported = qnetc.pytorch.export(model, (features[:8], counts[:8]), output, dynamic_shapes=batch)

    actual = exported(features, counts)  # in onnxruntime
    expected = model(features, counts).detach().numpy()
    np.testing.assert_allclose(actual, expected, rtol=2e-6, atol=2e-6)
    print(f"wrote {output}, at most {np.abs(actual - expected).max():.2g} from eager PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:2])
