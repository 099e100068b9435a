channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pytest
  - pip
  - pip:
      - mindspore==2.10.0
