channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pytest
  - llama.cpp=*=cpu*
  - pip:
      - flax==0.12.8
      - gguf==0.19.0
      - h5py==3.14.0
      - jax==0.10.2
      - keras==3.16.0
      - orbax-checkpoint==0.12.13
      - safetensors
      - sentencepiece
      - tensorboard==2.22.0
      - tensorflow-cpu==2.22.1
      - tensorstore==0.1.87
