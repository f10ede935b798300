# Everything to build and test bsp without root. docs/install.md has the commands.
name: bsp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - make
  - pkg-config
  - zeromq
  - cppzmq
  - openssl
  - libboost-devel
  - fmt
  - pugixml
  - nlohmann_json
  - xxhash
  - zlib
  - bzip2
  - zstd
  - lz4-c
  - snappy
  - openblas
  - blosc
  - libdeflate
  - libzip
  - hdf5
  - libcurl
  - aws-c-s3
  - minio-server
  - gtest
  - gmock
  - python
  - numpy
  - ml_dtypes
  - networkx
  - pandas
  - pytest
  - python-xxhash
  - scikit-learn
  - scipy
  - python-igraph
  - cloudpickle
  - ipykernel
  - nbclient
  - threadpoolctl
  - boto3
  - h5py
  - safetensors
  - zarr
  - pip
  - pip: [nanobind>=3.1, nanobind-backend, pyarrow==27.*]
variables:
  # Tells the scripts to install nothing.
  BSP_CONDA: "1"
