"""The benchmarks behind docs/performance.md. They measure and report, and are no tests."""
