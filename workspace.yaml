load_from:
  - python_file:
      relative_path: definitions.py
      attribute: defs
      location_name: example
