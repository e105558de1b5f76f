"""cicflow against its peers, side by side, on the synthetic inputs of config/full_scale.yaml."""

import argparse
from importlib import import_module
from pathlib import Path

from cicflow.threads import thread_count

# Each part's module is imported only when it runs, so that `gpu` needs neither halotools nor Corrfunc.
PARTS = {
    "workflow": ("workflow", "whole_runs"),
    "predicting": ("predicting", "compare"),
    "sampling": ("predicting", "compare_sampling"),
    "tabulating": ("predicting", "compare_tabulation"),
    "measuring": ("measuring", "compare"),
    "multipoles": ("further", "of_multipoles"),
    "cylinders": ("further", "of_cylinders"),
    "satellites": ("further", "of_satellites"),
    "starting": ("workflow", "starting"),
    "setup": ("workflow", "time_setup"),
    "halo_growth": ("growth", "of_halos"),
    "survey_growth": ("growth", "of_survey"),
}


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)}, by default the first eight; or gpu alone"
    )
    parser.add_argument("--folder", type=Path, default=Path("results/benchmark"), help="to work in")
    parser.add_argument("--baseline", help="for workflow and setup: a commit to time side by side")
    parser.add_argument(
        "--sample", type=Path, help="for gpu: only fit this sample's saved results, and check its posterior"
    )
    parser.add_argument(
        "--device", default="gpu", choices=["gpu", "cpu"], help="for gpu: cpu only tries the script"
    )
    arguments = parser.parse_args()
    parts, results = arguments.parts or list(PARTS)[:8], arguments.folder.resolve() / "results/full_scale"
    if parts != ["gpu"] and (unknown := set(parts) - PARTS.keys()):
        parser.error(f"there is no part {sorted(unknown)}")
    print(f"{thread_count()} threads\n\n| Work | Peer | cicflow | Ratio |\n|---|---|---|---|", flush=True)
    if parts == ["gpu"]:
        import_module("gpu").compare(results, arguments.sample, arguments.device)
        return
    is_prepared = False
    for part in parts:
        module_name, function_name = PARTS[part]
        function = getattr(import_module(module_name), function_name)
        if part in ("workflow", "setup"):
            function(results, arguments.baseline)
            continue
        if not is_prepared:
            import_module("workflow").prepare(arguments.folder.resolve())
            is_prepared = True
        function(results)


if __name__ == "__main__":
    main()
