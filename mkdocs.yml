site_name: periclust
site_description: Exact, fast clustering for data that wraps around.
strict: true
use_directory_urls: false  # so that the built folder opens without a server
exclude_docs: "*.py*"
hooks: [docs/hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: README.md
  - Start:
      - tutorials/simulation.md
      - tutorials/wind.md
      - tutorials/thinning.md
      - recipes.md
  - Basics:
      - boxes.md
      - Choosing: choosing.md
      - command.md
      - files.md
      - pictures.md
      - Dask: dask.md
  - Methods:
      - dbscan.md
      - hdbscan.md
      - k-means: kmeans.md
      - One column: one-column.md
      - medoids-and-fuzzy.md
      - neighbors.md
      - scores.md
      - padded.md
  - Simulations:
      - shapes.md
      - Links: links.md
      - trajectories.md
      - simulation-files.md
      - halos.md
      - grids.md
  - Tables:
      - places.md
      - models.md
      - reduction.md
      - reduction-method.md
  - Beside others:
      - Features: features.md
      - speed.md
      - quality.md
      - moving.md
      - Departures: departures.md
  - Reference:
      - All names: reference.md
      - reference/clustering.md
      - reference/geometry.md
      - reference/choosing.md
      - reference/shapes.md
      - reference/trajectory.md
      - reference/reduction.md
      - reference/plot.md
      - limits.md
      - CHANGELOG.md
  - Contributors:
      - CONTRIBUTING.md
      - architecture.md
      - internals.md
