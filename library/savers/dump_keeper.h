/// The part of `TensorDumper` that needs no LibTorch.
#pragma once

#include "library/savers/publishing.h"

namespace cairn {

/// The files of a `TensorDumper`.
class DumpKeeper {
public:
    using Maker = std::function<Value(Arena&)>;

    explicit DumpKeeper(std::string folder) : folder_(std::move(folder)) {}

    /// Replaces `<kind>/<name>_<d0>x<d1>.pt`.
    void dump(std::string_view kind, const std::string& name, Dims shape, const Maker& make) const;
    void dumpPair(const std::string& layer, const Maker& x, const Maker& y);

private:
    void write(std::string_view kind, const std::string& stem, const Maker& make, Existing existing) const;
    void findNextPairs();

    std::string folder_;
    Context context_ = contextFor(folder_);
    std::optional<std::map<std::string, std::int64_t>> nextPair_; ///< By layer.
};

} // namespace cairn
