#include "core/engine/open_documents.h"

#include "core/analysis/difference.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"

namespace cairn {
namespace {

/// Enough for the checkpoint on show and both sides of a comparison.
constexpr std::size_t groupsKept = 3;

} // namespace

FileRef refOf(const Document& document, const Checkpoint* checkpoint) {
    if (document.file.type == FileType::Regular || checkpoint == nullptr)
        return {document.path, document.file};
    return {document.path, {FileType::Folder, checkpoint->bytes, checkpoint->modifiedNs}, checkpoint->path};
}

OpenDocuments::Group OpenDocuments::groupOf(const Checkpoint& checkpoint, const Contents& contents) {
    Group group;
    for (const Part& part : contents.parts)
        group.emplace_back(refOf(*part.document, &checkpoint), part.document);
    return group;
}

OpenDocuments::Group OpenDocuments::read(const FileRef& file, const Context& context) {
    if (file.joinedFrom.empty()) {
        const DocumentPtr document = readDocument(file.path, context);
        return {{refOf(*document, nullptr), document}};
    }
    const Choice choice = chooseCheckpoint(file.joinedFrom, context.silent());
    return groupOf(*choice.checkpoint, openContents(*choice.checkpoint, allFrameworks(), context.silent()));
}

void OpenDocuments::remember(const Checkpoint& checkpoint, const Contents& contents) {
    keep(groupOf(checkpoint, contents));
}

void OpenDocuments::keep(Group group) {
    const std::lock_guard lock(mutex_);
    groups_.push_front(std::move(group));
    if (groups_.size() > groupsKept)
        groups_.pop_back();
}

DocumentPtr OpenDocuments::recall(const FileRef& file) {
    const std::lock_guard lock(mutex_);
    for (auto group = groups_.begin(); group != groups_.end(); ++group) {
        const auto found = std::ranges::find(*group, file, &Group::value_type::first);
        if (found == group->end())
            continue;
        DocumentPtr document = found->second;
        std::rotate(groups_.begin(), group, group + 1);
        return document;
    }
    return nullptr;
}

DocumentPtr OpenDocuments::open(const FileRef& file, const Context& context) {
    if (DocumentPtr known = recall(file))
        return known;
    Group group = read(file, context);
    const auto found = std::ranges::find(group, file, &Group::value_type::first);
    if (found == group.end())
        throw Error(ErrorCode::Changed, "it has changed since it was listed", file.path);
    DocumentPtr document = found->second;
    keep(std::move(group));
    return document;
}

TensorHandle OpenDocuments::open(const TensorRef& tensor, const Context& context) {
    const DocumentPtr document = open(tensor.file, context);
    const std::vector<NamedTensor>& all = document->tensors;
    if (tensor.position < all.size() && all[tensor.position].name == tensor.name)
        return {document, all[tensor.position]};
    const auto found = std::ranges::find(all, tensor.name, &NamedTensor::name);
    if (found == all.end())
        throw Error(ErrorCode::NotFound, "it holds no tensor named " + tensor.name, tensor.file.path);
    return {document, *found};
}

TensorHandle OpenDocuments::open(const TensorSource& source, const Context& context) {
    TensorHandle b = open(source.tensor, context);
    if (!source.minus)
        return b;
    const TensorHandle a = open(*source.minus, context);
    if (!std::ranges::equal((*a).shape, (*b).shape))
        throw Error(ErrorCode::Usage, "tensors of different shapes cannot be subtracted");
    return deriveTensor({a, b}, [&](Arena& arena) { return subtracted(arena, {&*a, &*b}); });
}

TensorHandle OpenDocuments::open(const TensorSource& source, const Plane& plane, const Context& context) {
    const TensorHandle whole = open(source, context);
    return deriveTensor({whole}, [&](Arena& arena) { return cutPlane(arena, *whole, plane); });
}

} // namespace cairn
