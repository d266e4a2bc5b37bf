import runpy
from pathlib import Path

values = runpy.run_path(Path(__file__).with_name("awkward_compute.py"))["values"]
