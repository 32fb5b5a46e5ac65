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
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - How to:
      - how-to/compare.md
      - how-to/tuning.md
      - how-to/scale-and-suite.md
      - how-to/families.md
      - how-to/reports.md
      - how-to/training.md
      - how-to/evolved-agents.md
      - how-to/ecosystem.md
      - how-to/markets.md
      - how-to/fair-division.md
  - Reference:
      - reference/env.md
      - reference/scaled-env.md
      - reference/family-env.md
      - reference/rendering.md
      - reference/policies.md
      - reference/market-files.md
      - reference/variations.md
      - reference/solver.md
      - reference/architecture.md
      - reference/api.md
      - reference/online-lp.md
      - reference/coupon-budget.md
      - reference/electricity-market.md
      - reference/bandit-knapsack.md
  - Results:
      - results/learned-pricing.md
      - results/paper.md
      - results/speed.md
      - results/related-work.md
      - results/baselines.md
