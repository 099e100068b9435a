# The toolchain that ./dev installs where micromamba, mamba or conda is on PATH.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  # So that the installer runs on the older systems that clusters have.
  - sysroot_linux-64 2.28
  - cmake >=3.22
  - ninja
  - ccache
  - qt6-main >=6.4,<7
  - libgl-devel
  # The installer bundles these two, and their other builds bring MKL and GPL code.
  - libtorch >=2.1,<3 cpu_generic*
  - libarchive >=3.6 lgpl*
  - libhwy >=1.0,<2
  - nlohmann_json >=3.11,<4
  - yaml-cpp >=0.7
  - cli11 >=2.1,<3
  - fmt >=9
  - libdeflate >=1.14,<2
  - libutf8proc >=2.8
  - utfcpp >=3.2
  - cpp-httplib >=0.11
  - zlib
  - libsqlite
  - hdf5 >=1.10 nompi*
  - msgpack-cxx >=4.1
  - zstd >=1.5
  - rclone
