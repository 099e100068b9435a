# What builds the self-contained installer. None of it is bundled.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<4
  - freetype  # for the text of its licence
  - patchelf >=0.17,<0.18
