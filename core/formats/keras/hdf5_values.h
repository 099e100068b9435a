/// Making tensors of HDF5 datasets, whose values are then read without the library.
#pragma once

#include "core/document/tensor.h"
#include "core/hdf5/listing.h"

namespace cairn::keras {

/// Why the dataset gives no tensor, or "".
std::string whyUnread(const hdf5::Dataset& dataset);
/// For a dataset that gives one. `file` holds the bytes that were listed.
const Tensor* makeTensor(const hdf5::Dataset& dataset, const Storage& file, Arena& arena);

} // namespace cairn::keras
