# The project is the one in PAGEMILL_PROJECT, or else in the current folder.
load_from:
  - python_module:
      module_name: pagemill.pipelines.definitions
      location_name: pagemill
