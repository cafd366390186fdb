site_name: oddsmith
theme: { name: readthedocs, highlightjs: false }
use_directory_urls: false  # so that the built site opens from a folder, offline
exclude_docs: "*.py"
validation: { omitted_files: warn, anchors: warn }
nav:
  - index.md
  - app.md
  - Tutorials:
      - tutorials/viral-load.md
      - tutorials/severity.md
      - tutorials/rotterdam.md
  - Guide:
      - reading-files.md
      - guards.md
      - records.md
      - fitting.md
      - follow-up.md
      - report.md
      - scoring.md
      - exports.md
      - faers.md
  - How-to:
      - how-to/manuscript.md
      - how-to/windows.md
      - how-to/offline-install.md
      - how-to/faers-offline.md
      - how-to/cluster.md
      - coming-from.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/files.md
      - methods.md
      - validation.md
      - evidence.md
      - performance.md
      - development.md
