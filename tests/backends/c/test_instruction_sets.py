import platform

import pytest

from qnetc.backends.c import operator_library


@pytest.mark.parametrize(
    ("machines", "names"),
    [("x86_64 AMD64 amd64", "avx512 avx2 plain"), ("aarch64 ARM64 arm64", "neon plain"), ("riscv64", "plain")],
)
def test_a_library_has_the_vectors_of_its_machine_under_each_systems_name(machines, names, monkeypatch):
    for machine in machines.split():
        monkeypatch.setattr(platform, "machine", machine.__str__)
        assert [own.name for own in operator_library._instruction_sets()] == names.split()
