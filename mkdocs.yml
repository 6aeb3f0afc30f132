site_name: soulmem
use_directory_urls: false  # So that the site can be opened from disk.
strict: true
theme: {name: readthedocs, highlightjs: false, navigation_depth: 3}
hooks: [docs/site.py]
exclude_docs: |
  site.py
  __pycache__/
not_in_nav: examples/*
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: ["docs/site.py:HideInternal"]
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            merge_init_into_class: true
            docstring_options: {warnings: false}  # Types are in the signatures.

nav:
  - index.md
  - Tutorial:
      - tutorial.md
  - Guides:
      - working-memory.md
      - steps.md
      - testing.md
      - models.md
      - local-model.md
      - core-memory.md
      - tools.md
      - souls.md
      - conversations.md
      - actions.md
      - mcp.md
      - recall.md
      - knowledge.md
      - forgetting.md
      - characters.md
      - lorebooks.md
      - jobs.md
      - replay.md
      - cost.md
      - front-ends.md
      - git-mirror.md
      - scaling.md
      - coming-from.md
  - Reference:
      - glossary.md
      - cli.md
      - server.md
      - store.md
      - search.md
      - servers.md
      - limits.md
      - benchmarks.md
      - architecture.md
      - CONTRIBUTING.md
  - API:
      - soulmem: api/soulmem.md
      - soulmem.steps: api/soulmem.steps.md
      - soulmem.tools: api/soulmem.tools.md
      - soulmem.soul: api/soulmem.soul.md
      - soulmem.store: api/soulmem.store.md
      - soulmem.recall: api/soulmem.recall.md
      - soulmem.formats: api/soulmem.formats.md
      - soulmem.replay: api/soulmem.replay.md
      - soulmem.testing: api/soulmem.testing.md
      - soulmem.server: api/soulmem.server.md
      - soulmem.cluster: api/soulmem.cluster.md
      - soulmem.telemetry: api/soulmem.telemetry.md
