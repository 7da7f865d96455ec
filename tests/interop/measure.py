"""Print the table of docs/runtimes.md: PYTHONPATH=tests .venv-interop/bin/python -m interop.measure"""

from interop.browser import open_page, web_runner
from interop.examples import NAMES, WAYS, example, runner


def main():
    print("| Example | Bound | " + " | ".join([*WAYS, "web"]) + " |\n" + "|---" * (len(WAYS) + 3) + "|")
    with open_page() as page:
        for name in NAMES:
            built = example(name)
            bound, cells = built.model.report.bound, []
            for run in (*(runner(built.model.onnx, way) for way in WAYS), web_runner(page, built.model.onnx)):
                seen = built.observed(run)
                cells.append(f"**{seen.error:.2e}**" if seen.certain > bound else f"{seen.error:.2e}")
            print(f"| `{name}` | {bound:.2e} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
