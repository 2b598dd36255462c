site_name: beamstep
site_description: Regression variable selection that returns all the good models
# The site keeps the repository's layout, so that one relative link works in both.
docs_dir: .
site_dir: build/site
use_directory_urls: false
exclude_docs: |
  /*
  !/assets/
  !/search/
  !/README.md
  !/CHANGELOG.md
  !/docs/*.md
  !/docs/site.css
  !/docs/images/*.png
  !/benchmarks/*.md
  !/benchmarks/*.png
  !/cpp/examples/diabetes.*
  !/cpp/include/beamstep/beamstep.h
  !/python/beamstep/datasets/CREDITS.md
not_in_nav: CREDITS.md

nav:
  - Start:
      - Overview: README.md
      - docs/installing.md
      - docs/tutorials.md
      - docs/tutorial-clinical.md
      - docs/tutorial-credit.md
      - docs/coming-from-r.md
      - docs/coming-from-mumin.md
  - Analyse:
      - docs/select.md
      - docs/data.md
      - docs/formulas.md
      - docs/families.md
      - docs/survival.md
      - docs/constraints.md
      - docs/weights.md
      - docs/multipath.md
      - docs/exact-search.md
      - docs/prediction.md
      - docs/results.md
      - docs/intervals.md
      - docs/validation.md
  - Other ways to run it:
      - docs/app.md
      - docs/scikit-learn.md
      - docs/command.md
      - docs/embedding.md
      - docs/scale.md
  - Reference:
      - docs/api.md
      - docs/limits.md
      - docs/file-format.md
      - CHANGELOG.md
  - Measurements:
      - benchmarks/README.md
      - benchmarks/selection.md
      - benchmarks/study.md
      - benchmarks/pooled_accuracy.md
      - benchmarks/false_selections.md
      - benchmarks/design_effects.md
      - benchmarks/missing_values.md
  - Develop:
      - docs/architecture.md
      - docs/numerics.md
      - docs/adding-a-family.md
      - docs/testing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
  links:
    not_found: warn

theme:
  name: material
  font: false # The pages then fetch nothing from elsewhere.
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - same-dir
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [dataclasses, docs/as_it_runs.py] # in this order
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
            inherited_members: true
            filters:
              - "!^_"
              # Members of results that serve the package's other modules.
              - "!^(from_core|of|mixture|sections|details|judged|observed_and_predicted|notes|advice|needs_terms|why_it_stopped|describe_draws)$"
              - "!^(terms|term_names|describe|holdings|fitted|chosen|without_rows|overview|featuring|sizes)$"
              - "!^(losses|choose|pool|residuals|column_inclusion|selected_columns|coefficient_trace)$"
            docstring_section_style: list
