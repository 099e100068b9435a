#include "core/hdf5/dataset.h"

#include "core/hdf5/handle.h"

#include <algorithm>
#include <array>

namespace cairn::hdf5 {
namespace {

/// The library searches its index from the start for each chunk, so the time grows with the square of their number.
constexpr hsize_t mostChunks = 20'000;
constexpr hsize_t largestInlineBytes = 65536;

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

std::string floatName(hid_t type) {
    std::size_t sign = 0;
    std::size_t exponentAt = 0;
    std::size_t exponent = 0;
    std::size_t mantissaAt = 0;
    std::size_t mantissa = 0;
    checked(H5Tget_fields(type, &sign, &exponentAt, &exponent, &mantissaAt, &mantissa));
    const auto is = [&](std::size_t exponentBits, std::size_t mantissaBits) {
        return exponent == exponentBits && mantissa == mantissaBits && 8 * H5Tget_size(type) == 1 + exponent + mantissa;
    };
    if (is(5, 10))
        return "float16";
    if (is(8, 7))
        return "bfloat16";
    if (is(8, 23))
        return "float32";
    return is(11, 52) ? "float64" : "";
}

/// h5py writes a complex number as a record of two floats.
std::string complexName(hid_t type) {
    if (H5Tget_nmembers(type) != 2 || H5Tget_member_index(type, "r") != 0 || H5Tget_member_index(type, "i") != 1)
        return "";
    const Handle real(H5Tget_member_type(type, 0));
    const Handle imaginary(H5Tget_member_type(type, 1));
    const bool isPair = H5Tequal(*real, *imaginary) > 0 && H5Tget_member_offset(type, 0) == 0 &&
                        H5Tget_size(type) == 2 * H5Tget_size(*real);
    const bool isOfFloats = H5Tget_class(*real) == H5T_FLOAT && H5Tget_size(*real) >= sizeof(float);
    return isPair && isOfFloats ? "complex" + std::to_string(8 * H5Tget_size(type)) : "";
}

std::string typeName(hid_t type) {
    const std::size_t bits = 8 * H5Tget_size(type);
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        if (bits < 8 || H5Tget_precision(type) != bits)
            return "";
        return (H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int") + std::to_string(bits);
    case H5T_FLOAT:
        return floatName(type);
    case H5T_COMPOUND:
        return complexName(type);
    case H5T_ENUM:
        return bits == 8 && H5Tget_member_index(type, "TRUE") == 1 ? "bool" : "";
    case H5T_OPAQUE:
        return "opaque" + std::to_string(bits);
    case H5T_STRING:
        return "text";
    default:
        return "";
    }
}

std::vector<std::int64_t> toShape(const Extents& extents, int rank) {
    std::vector<std::int64_t> shape(checked(rank));
    std::ranges::transform(std::span(extents).first(shape.size()), shape.begin(),
                           [](hsize_t extent) { return checked(static_cast<std::int64_t>(extent)); });
    return shape;
}

/// Says whether Cairn can undo them all.
bool readFilters(hid_t creation, Dataset& out) {
    const auto count = static_cast<unsigned>(checked(H5Pget_nfilters(creation)));
    for (unsigned i = 0; i < count; ++i) {
        const int filter = checked(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
        if (filter != deflateFilter && filter != shuffleFilter && filter != fletcherFilter) {
            out.whyUnread = "it is stored through the HDF5 filter " + std::to_string(filter) + ", which Cairn lacks";
            return false;
        }
        out.filters.push_back(filter);
    }
    return true;
}

/// Moves to the next chunk in row-major order, and says whether there is one.
bool advance(Extents& origin, const Dataset& dataset) {
    for (std::size_t axis = dataset.shape.size(); axis-- > 0;) {
        origin.at(axis) += dataset.chunkShape[axis];
        if (origin.at(axis) < static_cast<hsize_t>(dataset.shape[axis]))
            return true;
        origin.at(axis) = 0;
    }
    return false;
}

void findChunks(hid_t dataset, hid_t creation, const Host& host, Dataset& out) {
    Extents extents{};
    const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, extents.data());
    out.chunkShape = toShape(extents, rank);
    if (rank == 0 || out.chunkShape.size() != out.shape.size() || std::ranges::count(out.chunkShape, 0) > 0)
        throw Damage();
    Extents origin{};
    for (bool hasMore = true; hasMore && out.whyUnread.empty(); hasMore = advance(origin, out)) {
        unsigned skipped = 0;
        haddr_t address = HADDR_UNDEF;
        hsize_t bytes = 0;
        checked(H5Dget_chunk_info_by_coord(dataset, origin.data(), &skipped, &address, &bytes));
        out.chunks.push_back({address, bytes, skipped});
        if (address == HADDR_UNDEF)
            out.whyUnread = "some of its values were never written";
        else if (out.chunks.size() > mostChunks)
            out.whyUnread = "it has more than the limit of 20,000 chunks";
        host.noteProgress();
    }
    if (!out.whyUnread.empty())
        out.chunks.clear();
}

/// Such values lie within the dataset's own header.
void readInline(hid_t dataset, hid_t type, hid_t space, Dataset& out) {
    const auto count = static_cast<hsize_t>(checked(H5Sget_simple_extent_npoints(space)));
    if (count > largestInlineBytes || H5Tget_size(type) > largestInlineBytes ||
        count * H5Tget_size(type) != H5Dget_storage_size(dataset))
        throw Damage();
    out.inlineBytes.resize(count * H5Tget_size(type));
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out.inlineBytes.data()));
}

void findRange(hid_t dataset, hid_t type, hid_t space, Dataset& out) {
    out.offset = H5Dget_offset(dataset);
    const auto count = static_cast<hsize_t>(checked(H5Sget_simple_extent_npoints(space)));
    if (out.offset == HADDR_UNDEF)
        out.whyUnread = "its values were never written";
    else if (count * H5Tget_size(type) != H5Dget_storage_size(dataset))
        throw Damage();
}

} // namespace

Dataset describeDataset(hid_t dataset, const Host& host) {
    Dataset out;
    const Handle creation(H5Dget_create_plist(dataset));
    const H5D_layout_t layout = H5Pget_layout(*creation);
    // Even the shape of a virtual dataset would make the library look for other files.
    if (layout == H5D_VIRTUAL || checked(H5Pget_external_count(*creation)) > 0) {
        out.whyUnread = "its values lie in other files, which Cairn does not follow";
        return out;
    }
    const Handle type(H5Dget_type(dataset));
    const Handle space(H5Dget_space(dataset));
    Extents extents{};
    if (checked(H5Sget_simple_extent_ndims(*space)) > H5S_MAX_RANK)
        throw Damage();
    const int rank = H5Sget_simple_extent_dims(*space, extents.data(), nullptr);
    out.shape = H5Sget_simple_extent_type(*space) == H5S_NULL ? std::vector<std::int64_t>{0} : toShape(extents, rank);
    out.type = typeName(*type);
    if (out.type.empty() || out.type == "text" || std::ranges::count(out.shape, 0) > 0)
        return out;
    out.isBigEndian = H5Tget_order(*type) == H5T_ORDER_BE;
    if (layout == H5D_COMPACT)
        readInline(dataset, *type, *space, out);
    else if (layout != H5D_CHUNKED)
        findRange(dataset, *type, *space, out);
    else if (readFilters(*creation, out))
        findChunks(dataset, *creation, host, out);
    return out;
}

} // namespace cairn::hdf5
