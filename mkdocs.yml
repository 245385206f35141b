site_name: uav-marl
docs_dir: build/manual # `make docs` gathers the pages there, laid out as in the repository, so that links work in both
use_directory_urls: false # so that the site also opens from disk

theme:
  font: false # or each reader's browser would ask Google for them
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.escapeall
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            line_length: 100

nav:
  - Home: README.md
  - Start:
      - Contents: docs/README.md
      - docs/tutorial.md
      - docs/glossary.md
  - Scenarios: [docs/environments.md, docs/coverage.md, docs/offloading.md, docs/relay.md]
  - Training: [docs/methods.md, docs/training.md, docs/settings.md, docs/cluster.md, docs/other-tools.md]
  - Using a policy: [docs/evaluation.md, docs/studies.md, docs/publishing.md, docs/export.md]
  - Real sites: [docs/planning.md, docs/terrain.md, docs/sites.md]
  - Extending: [docs/extending.md, docs/own-scenario.md, docs/api.md, docs/architecture.md]
  - Results:
      - results/README.md
      - results/spor/README.md
      - results/madrl-zx/README.md
      - results/relay/README.md
      - results/beyond/README.md
      - docs/speed.md
      - docs/timings.md
  - CHANGELOG.md
