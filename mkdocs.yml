site_name: fisher-gym
site_description: A Gymnasium benchmark for pricing in online Fisher markets
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., baselines, agents]
          options:
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            heading_level: 3
            inherited_members: true
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/first-agent.md
      - tutorials/paper.md
      - tutorials/seller.md
  - How to:
      - how-to/compare.md
      - how-to/scores.md
      - how-to/tuning.md
      - how-to/reports.md
      - how-to/markets.md
      - how-to/families.md
      - how-to/training.md
      - how-to/ecosystem.md
      - how-to/fair-division.md
      - how-to/fit.md
      - how-to/sale.md
  - Reference:
      - reference/env.md
      - reference/scaled-env.md
      - reference/family-env.md
      - reference/variations.md
      - reference/conditions.md
      - reference/policies.md
      - reference/market-files.md
      - reference/intervals.md
      - reference/solver.md
      - reference/other-problems.md
      - reference/api.md
      - reference/architecture.md
  - Results:
      - results/learned-pricing.md
      - results/conditions.md
      - results/baselines.md
      - results/paper.md
      - results/other-problems.md
      - results/speed.md
      - results/related-work.md
