/// Walking the groups of a file, and reading their attributes.
#include "core/hdf5/dataset.h"
#include "core/hdf5/driver.h"
#include "core/hdf5/handle.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace cairn::hdf5 {
namespace {

constexpr std::size_t mostNodes = 500'000;
constexpr int deepestGroup = 100;
constexpr std::size_t longestPath = 4096;
constexpr hsize_t mostTexts = 1'000'000;
constexpr hsize_t largestAttribute = hsize_t{64} << 20;

struct Link {
    std::string name;
    bool isHard;
    std::uint64_t address; ///< Of what a hard link leads to.
};

herr_t collectLink(hid_t /*group*/, const char* name, const H5L_info_t* info, void* found) noexcept {
    auto& links = *static_cast<std::vector<Link>*>(found);
    links.push_back({name, info->type == H5L_TYPE_HARD, 0});
    // Later versions call the address a token, which starts with the same bytes.
    std::memcpy(&links.back().address, &info->u, sizeof(Link::address));
    return links.size() > mostNodes ? 1 : 0;
}

herr_t collectAttribute(hid_t /*object*/, const char* name, const H5A_info_t* /*info*/, void* found) noexcept {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
}

std::vector<std::string> readVariableTexts(hid_t attribute, hid_t type, hsize_t count) {
    std::vector<char*> pointers(count);
    checked(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    std::vector<std::string> texts;
    texts.reserve(count);
    for (char* pointer : pointers) {
        texts.emplace_back(pointer != nullptr ? pointer : "");
        H5free_memory(pointer);
    }
    return texts;
}

std::vector<std::string> readFixedTexts(hid_t attribute, hid_t type, hsize_t count) {
    const std::size_t width = H5Tget_size(type);
    if (width > largestAttribute / count)
        throw PastLimit("an attribute is larger than the limit of 64 MiB");
    std::string bytes(count * width, '\0');
    checked(H5Aread(attribute, type, bytes.data()));
    std::vector<std::string> texts;
    texts.reserve(count);
    for (hsize_t i = 0; i < count; ++i) {
        const std::string_view padded = std::string_view(bytes).substr(i * width, width);
        texts.emplace_back(padded.substr(0, padded.find('\0')));
    }
    return texts;
}

std::vector<std::string> readTexts(hid_t object, const std::string& name) {
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Aget_type(*attribute));
    const Handle space(H5Aget_space(*attribute));
    const auto count = static_cast<hsize_t>(checked(H5Sget_simple_extent_npoints(*space)));
    if (H5Tget_class(*type) != H5T_STRING || count == 0 || count > mostTexts)
        return {};
    if (checked(H5Tis_variable_str(*type)) > 0)
        return readVariableTexts(*attribute, *type, count);
    return readFixedTexts(*attribute, *type, count);
}

class Walker {
public:
    Walker(const Host& host, Listing& listing) : host_(host), listing_(listing) {}

    void walk(hid_t file, const std::vector<std::string>& marks) {
        const Handle root(H5Gopen2(file, "/", H5P_DEFAULT));
        const auto isMark = [&](const std::string& mark) {
            return checked(H5Aexists(*root, mark.c_str())) > 0 ||
                   checked(H5Lexists(*root, mark.c_str(), H5P_DEFAULT)) > 0;
        };
        listing_.lacksMarks = !marks.empty() && std::ranges::none_of(marks, isMark);
        if (!listing_.lacksMarks)
            addGroup(*root, "", 0);
    }

private:
    /// One damaged part loses only what lies below it.
    template <class Action>
    void tolerate(const std::string& path, const Action& action) {
        host_.noteProgress();
        try {
            action();
        } catch (const Damage&) {
            if (listing_.damage.empty())
                listing_.damage = '/' + path;
        }
    }

    void add(hid_t object, Node node) {
        std::vector<std::string> names;
        tolerate(node.path, [&] {
            checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collectAttribute, &names));
        });
        for (const std::string& name : names)
            tolerate(node.path, [&] { node.attributes[name] = readTexts(object, name); });
        listing_.nodes.push_back(std::move(node));
    }

    void addGroup(hid_t group, const std::string& path, int depth) {
        if (depth > deepestGroup)
            throw PastLimit("its groups are nested deeper than the limit of 100 levels");
        add(group, {path, true});
        std::vector<Link> links;
        tolerate(path,
                 [&] { checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collectLink, &links)); });
        linksSeen_ += links.size();
        if (linksSeen_ > mostNodes)
            throw PastLimit("it has more than the limit of 500,000 groups and datasets");
        for (const Link& link : links) {
            const std::string inner = path.empty() ? link.name : path + '/' + link.name;
            tolerate(inner, [&] { addMember(group, link, inner, depth + 1); });
        }
    }

    void addMember(hid_t group, const Link& link, const std::string& path, int depth) {
        if (path.size() > longestPath)
            throw PastLimit("a path in it is longer than the limit of 4,096 bytes");
        // The library would take such a name for a path, and follow any link on the way.
        if (link.name.find('/') != std::string::npos)
            throw Damage();
        if (!link.isHard) {
            listing_.nodes.push_back({.path = path, .dataset = {.whyUnread = "a link, which Cairn does not follow"}});
            return;
        }
        const Handle object(H5Oopen(group, link.name.c_str(), H5P_DEFAULT));
        const H5I_type_t kind = H5Iget_type(*object);
        if (kind == H5I_DATASET)
            add(*object, {.path = path, .dataset = describeDataset(*object, host_)});
        else if (kind != H5I_GROUP)
            throw Damage();
        else if (groupsSeen_.insert(link.address).second)
            addGroup(*object, path, depth);
    }

    const Host& host_;
    Listing& listing_;
    std::set<std::uint64_t> groupsSeen_;
    std::size_t linksSeen_ = 0;
};

} // namespace
} // namespace cairn::hdf5

void cairnListHdf5(const cairn::hdf5::Request& request, const cairn::hdf5::Host& host, cairn::hdf5::Listing& listing) {
    using namespace cairn::hdf5;
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    H5PLset_loading_state(0);
    DrivenFile driven{host, request.fileBytes};
    try {
        const Handle file(openDriven(driven));
        Walker(host, listing).walk(*file, request.rootMarks);
    } catch (const Damage&) {
        listing.damage = "/";
    } catch (const PastLimit& limit) {
        listing = {.refusal = limit.what()};
    }
    listing.statedBytes = driven.statedBytes;
}
