"""What the benchmarks in ../speed share. Each of those has a `rows()`, and a pair of markers in docs/performance.md."""
