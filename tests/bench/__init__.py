"""The benchmarks behind docs/concepts/performance.md. They measure and report, and are no tests."""
