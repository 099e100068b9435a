# From 22 on, clang-tidy does not run its checks over system headers, which took most of its time.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools 22.*
  # Clang's own headers, such as stddef.h.
  - clang-22
