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
  - Use it:
      - env.md
      - scaled-env.md
      - policies.md
      - compare.md
      - tuning.md
      - scale-and-suite.md
      - families.md
      - reports.md
      - rendering.md
      - training.md
      - evolved-agents.md
      - ecosystem.md
  - Your own market:
      - markets.md
      - market-files.md
      - variations.md
      - fair-division.md
  - Results:
      - learned-pricing.md
      - baseline-results.md
      - paper.md
      - speed.md
  - Other problems:
      - problems/online-lp.md
      - problems/coupon-budget.md
      - problems/electricity-market.md
      - problems/bandit-knapsack.md
  - Project:
      - reference.md
      - solver.md
      - architecture.md
      - related-work.md
