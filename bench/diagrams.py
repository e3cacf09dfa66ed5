"""Overlap removal in graph drawings, against Graphviz's VPSC and PRISM."""

import subprocess

from common import DATA, duration, heading, quick, table, timed, verdict

import numpy as np

import ontonet as on


def graphviz(scene, method):
    """The RMS move, without the mean shift, and the seconds beyond a run that removes nothing."""
    nodes = (
        f'n{k} [pos="{x},{y}", width={w / 72}, height={h / 72}];'
        for k, (x, y, w, h) in enumerate(np.hstack([scene.positions, scene.sizes]))
    )
    graph = 'graph { node [shape=box, fixedsize=true, label=""];' + "\n".join(nodes) + "}"

    def run(overlap):
        command = [
            "neato",
            "-n",
            f"-Goverlap={overlap}",
            "-Gsep=+0",
            "-Goverlap_scaling=0",
            "-Tplain",
        ]
        return subprocess.run(
            command, input=graph, text=True, capture_output=True, check=True
        ).stdout

    output, seconds = timed(lambda: run(method), 0 if quick() else 1, 3)
    placed = [line.split()[2:4] for line in output.splitlines() if line.startswith("node")]
    moves = 72 * np.array(placed, float) - scene.positions
    return np.sqrt(moves.var(axis=0).sum()), max(seconds - timed(lambda: run("true"))[1], 1e-6)


def main():
    heading("Diagrams against Graphviz")
    scenes = sorted(
        (on.read_scenes(path)[0] for path in (DATA / "diagrams").glob("*.json")), key=len
    )
    row = table(
        "Drawing",
        "Boxes",
        "Status",
        "RMS move",
        "VPSC",
        "PRISM",
        "Ratio to the better",
        "Time",
        "VPSC",
        "PRISM",
    )
    ratios = []
    for scene in scenes:
        result, seconds = timed(lambda scene=scene: on.repair(scene, threads=1))
        (vpsc, vpsc_time), (prism, prism_time) = graphviz(scene, "vpsc"), graphviz(scene, "prism")
        move = np.sqrt(result.cost / len(scene))
        ratios.append(move / min(vpsc, prism))
        moves, times = (
            (f"{m:.1f}" for m in (move, vpsc, prism)),
            map(duration, (seconds, vpsc_time, prism_time)),
        )
        row(scene.id, len(scene), result.status, *moves, f"{ratios[-1]:.3f}", *times)
    mean = np.exp(
        np.mean([np.log(r) for r, scene in zip(ratios, scenes, strict=True) if len(scene) > 200])
    )
    print(f"\n- Never further than the better peer: {verdict(max(ratios) <= 1.005)}")
    print(f"- Geometric mean above 200 boxes: {mean:.2f} (0.65: {verdict(mean <= 0.65)})")
    share = seconds / prism_time
    print(f"- The largest takes {share:.2f} of PRISM's time (0.5: {verdict(share <= 0.5)})")


if __name__ == "__main__":
    main()
