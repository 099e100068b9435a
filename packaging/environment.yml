# The toolchain that ./dev installs where micromamba, mamba or conda is on PATH.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - ccache
  - qt6-main >=6.4,<7
  - libgl-devel
  - libtorch >=2.1,<3 cpu*
  - libhwy >=1.0,<2
  - nlohmann_json >=3.11,<4
  - yaml-cpp >=0.7
  - cli11 >=2.1,<3
  - fmt >=9
  - libdeflate >=1.14,<2
  - zlib
  - libarchive >=3.6
  - libsqlite
  - rclone
