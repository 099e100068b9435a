# What the static program needs from conda-forge beyond the toolchain. Its C libraries come from Debian.
channels: [conda-forge, nodefaults]
dependencies:
  - yaml-cpp-static
