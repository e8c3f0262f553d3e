"""How fast fitgate is at county scale, beside its peers. Run `python -m benchmarks.speed`."""
