site_name: papertune
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site opens from the disk
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  /results/records/
  /examples/experiment/runs/
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's own would be fetched from the network
  features: [content.code.copy, navigation.sections, toc.integrate]
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: ["docs/hooks.py:Doctests"]
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Beside Tune and Optuna: comparison.md
  - How to:
      - install.md
      - sweep.md
      - own-model.md
      - experiments.md
      - from-tune.md
      - from-wandb.md
      - monitoring.md
      - debugging.md
      - continuing.md
      - gpus.md
      - clusters.md
      - slurm.md
      - adding-a-study.md
  - Topics:
      - metrics.md
      - files.md
      - spaces.md
      - searches.md
      - folds.md
      - reports.md
      - statistics.md
      - data.md
      - encoders.md
      - architecture.md
  - Reference:
      - commands.md
      - python.md
      - run-folder.md
  - Results:
      - results/search-quality.md
      - results/esn.md
      - results/meter.md
      - results/wnut.md
      - results/dstc.md
      - results/conll.md
      - results/benchmarks.md
