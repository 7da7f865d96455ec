"""A network as text, one node to a line."""

from qnetc.synthesis.network.ir import Bank, Linear, Network, Neuron, Residue


def describe(network: Network) -> list[str]:
    def name(signal: int) -> str:
        return f"x{signal}" if signal < network.inputs else f"n{signal - network.inputs}"

    def linear(form: Linear) -> str:
        terms = [{1.0: "", -1.0: "-"}.get(w, f"{w:.9g}*") + name(signal) for signal, w in form.terms if w]
        return _sum([*terms, f"{form.bias:.9g}"] if form.bias or not terms else terms)

    def neuron(node: Neuron) -> str:
        parts = [linear(node.r) if node.g is None else f"({linear(node.r)})({linear(node.g)})"]
        parts += [f"{node.norm:.9g}*|x|^2"] * bool(node.norm) + [f"{node.c:.9g}"] * bool(node.c)
        return _sum(parts) if node.activation == "identity" else f"{node.activation}({_sum(parts)})"

    lines = []
    for signal, node in network.numbered():
        if isinstance(node, Bank):
            results = ", ".join(name(signal + k) for k in range(len(node.coefficients)))
            cells = " x ".join(str(len(partition)) for partition in node.partitions)
            cells += " mirrored" * bool(node.mirror)
            lines.append(
                f"{results} = bank({', '.join(map(name, node.arguments))}): {cells} cells of degree {max(node.degrees)}"
            )
        elif isinstance(node, Residue):
            lines.append(f"{name(signal)} = {name(node.argument)} less whole periods of {sum(node.parts):.9g}")
        else:
            lines.append(f"{name(signal)} = {neuron(node)}")
    return lines + [f"y{k} = {linear(form)}" for k, form in enumerate(network.outputs)]


def _sum(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")
