# The project is the one in PAGEMILL_PROJECT, or else in the current folder, or else the demo.
load_from:
  - python_module:
      module_name: pagemill.pipelines.workspace
      location_name: pagemill
