#include "core/document/computed.h"

#include "core/document/narrowing.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace cairn {
namespace {

using enum DType;

class ElementSource final : public ByteSource {
public:
    ElementSource(DType dtype, std::int64_t count, ElementReader reader)
        : ByteSource(bytesFor(dtype, count)), width_(elementBytes(dtype)), read_(std::move(reader)) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        constexpr std::size_t batch = 65536;
        while (!out.empty()) {
            const auto first = static_cast<std::int64_t>(offset / width_);
            std::size_t length = std::min(out.size() / width_, batch) * width_;
            if (length > 0 && offset % width_ == 0 && reinterpret_cast<std::uintptr_t>(out.data()) % width_ == 0) {
                read_(first, static_cast<std::int64_t>(length / width_), out.data());
            } else {
                const std::size_t skipped = offset % width_;
                const std::size_t count = std::min((skipped + out.size() + width_ - 1) / width_, batch);
                std::vector<char> whole(count * width_);
                read_(first, static_cast<std::int64_t>(count), whole.data());
                length = std::min(out.size(), whole.size() - skipped);
                std::memcpy(out.data(), whole.data() + skipped, length);
            }
            offset += length;
            out = out.subspan(length);
        }
    }

    std::size_t width_;
    ElementReader read_;
};

template <class Stored>
bool store(std::span<const double> values, char* out) {
    bool overflows = false;
    for (const double value : values) {
        Stored stored{};
        if constexpr (std::is_floating_point_v<Stored>) {
            stored = static_cast<Stored>(value);
            overflows = overflows || (std::isinf(stored) && std::isfinite(value));
        } else if (value >= static_cast<double>(std::numeric_limits<Stored>::min()) &&
                   value < static_cast<double>(std::numeric_limits<Stored>::max()) + 1) {
            stored = static_cast<Stored>(value);
        } else {
            throw Error(ErrorCode::Unsupported, fmt::format("the value {} does not fit the integer type", value));
        }
        std::memcpy(out, &stored, sizeof stored);
        out += sizeof stored;
    }
    return overflows;
}

} // namespace

SourcePtr elementSource(DType dtype, std::int64_t count, ElementReader read) {
    return std::make_shared<ElementSource>(dtype, count, std::move(read));
}

bool encode(DType dtype, std::span<const double> values, char* out) {
    switch (dtype) {
    case Float64:
        return store<double>(values, out);
    case Float32:
        return store<float>(values, out);
    case Float16:
    case BFloat16: {
        // PyTorch also goes by way of float32, and so rounds twice.
        std::vector<char> floats(values.size() * sizeof(float));
        const bool overflows = store<float>(values, floats.data());
        return (!values.empty() && narrow(floats.data(), values.size(), dtype, out)) || overflows;
    }
    case Int64:
        return store<std::int64_t>(values, out);
    case Int32:
        return store<std::int32_t>(values, out);
    case Int16:
        return store<std::int16_t>(values, out);
    case Int8:
        return store<std::int8_t>(values, out);
    case UInt8:
        return store<std::uint8_t>(values, out);
    case Bool:
        std::ranges::transform(values, out, [](double value) { return static_cast<char>(value != 0); });
        return false;
    default:
        throw Error(ErrorCode::Unsupported, fmt::format("Cairn cannot round values to {}", info(dtype).name));
    }
}

} // namespace cairn
