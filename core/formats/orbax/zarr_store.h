/// Finding the zarr arrays of one key-value store by their names.
#pragma once

#include "core/formats/format.h"
#include "core/formats/orbax/stored_value.h"

namespace cairn {

class ZarrStore {
public:
    using Finder = std::function<StoredValue(const std::string& key)>;

    /// With `storesEveryChunk`, the writer left out no chunk for being all zeros.
    ZarrStore(const FormatInput& input, Finder find, bool storesEveryChunk)
        : input_(input), find_(std::move(find)), storesEveryChunk_(storesEveryChunk) {}

    /// Notes a fault where some of the array is missing. Where not even its shape is known, or Cairn lacks its type or
    /// codec, it goes among the document's unread tensors and the result is null.
    const Tensor* open(const std::string& name);

private:
    const Tensor* openChecked(const std::string& name);
    void noteLoss(const StoredValue& value, const std::string& key) const;

    const FormatInput& input_;
    Finder find_;
    bool storesEveryChunk_;
    std::int64_t blockCount_ = 0; ///< Of all arrays so far.
    std::int64_t absentCount_ = 0;
};

} // namespace cairn
