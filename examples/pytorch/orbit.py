"""Fit an orbit through Kepler's equation, which has no closed form, and export what was trained.

Run it as: python examples/pytorch/orbit.py orbit.onnx
"""

import sys

import torch

import qnetc
import qnetc.pytorch

# The eccentric anomaly E, from the mean anomaly M and the eccentricity e.
kepler = qnetc.kernel(
    {
        "name": "kepler",
        "function": "solve(E - e*sin(E) == M, E, -1, 4)",
        "domain": {"M": [0, 3], "e": [0, 0.7]},
        "tolerance": 1e-5,
    }
)


class Orbit(torch.nn.Module):
    """The distance of a planet from its star."""

    def __init__(self) -> None:
        super().__init__()
        self.axis = torch.nn.Parameter(torch.tensor(1.0))
        self.shape = torch.nn.Parameter(torch.tensor(0.0))

    def eccentricity(self) -> torch.Tensor:
        return 0.7 * self.shape.sigmoid()  # which stays in the kernel's domain

    def forward(self, mean_anomaly: torch.Tensor) -> torch.Tensor:
        e = self.eccentricity()
        return self.axis * (1 - e * kepler(mean_anomaly, e).cos())


# Noisy sightings of an orbit with the axis 1.5 and the eccentricity 0.6.
torch.manual_seed(0)
angle = torch.linspace(0.1, 2.9, 500)
mean_anomaly, distance = angle - 0.6 * angle.sin(), 1.5 * (1 - 0.6 * angle.cos()) + 0.01 * torch.randn(500)

orbit = Orbit()
optimizer = torch.optim.Adam(orbit.parameters(), lr=0.05)
for _ in range(400):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(orbit(mean_anomaly), distance).backward()
    optimizer.step()
print(f"axis {orbit.axis.item():.2f}, eccentricity {orbit.eccentricity().item():.2f}")
print("the gradient:", kepler.diff("e").report.verdict)

path = sys.argv[1] if len(sys.argv) > 1 else "orbit.onnx"
model = qnetc.pytorch.export(orbit.eval(), (mean_anomaly,), path, dynamic_shapes=({0: "points"},))
print("the export:", model.report.verdict)
